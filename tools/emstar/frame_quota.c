// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <emstar/listing.h>

#include "cli/alloc.h"
#include "frame_quota.h"
#include "held.h"

#define OPTION ",frame_quota="

/* The mount shows the option only if it is not the default, which is half of the memory. */
static uint64_t read_quota(void)
{
	uint64_t quota = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 2;
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL, device[32], wanted[32];
	struct stat root = {};
	size_t size = 0;

	if (!mounts)
		return quota;
	stat(emstar_root(), &root);
	snprintf(wanted, sizeof(wanted), "%u:%u", major(root.st_dev), minor(root.st_dev));
	while (getline(&line, &size, mounts) > 0) {
		const char *option = strstr(strrchr(line, ' ') ?: "", OPTION);

		if (option && sscanf(line, "%*s %*s %31s", device) == 1 && !strcmp(device, wanted))
			quota = strtoull(option + strlen(OPTION), NULL, 10);
	}
	free(line);
	fclose(mounts);
	return quota;
}

/* The server is taken to pay for those of its device's buffers that no reader pays for. */
static uint64_t count_buffers(const struct emstar_device_row *device,
			      const struct emstar_listing *connections, uid_t uid)
{
	uint64_t of_readers = 0, own = 0;

	for (size_t i = 0; i < emstar_listing_count(connections); i++) {
		const struct emstar_connection_row *row = emstar_listing_connection(connections, i);

		if (!row->buffers || strcmp(row->name, device->name))
			continue;
		of_readers += row->buffers;
		own += row->uid == uid ? row->buffers : 0;
	}
	if (device->uid == uid)
		own += device->buffers - MIN(of_readers, device->buffers);
	return own;
}

static void add_device(struct frame_usage *usage, const struct emstar_device_row *device,
		       const struct emstar_listing *connections, uid_t uid)
{
	uint64_t size = buffer_size(device);

	usage->used += size * count_buffers(device, connections, uid);
	if (size <= usage->largest)
		return;
	usage->largest = size;
	free(usage->largest_name);
	usage->largest_name = must(strdup(device->name));
}

struct frame_usage frame_usage_of(uid_t uid)
{
	struct emstar_listing *devices = NULL, *connections = NULL;
	struct frame_usage usage = {};
	int err = emstar_listing_open(NULL, EMSTAR_LISTING_DEVICES, &devices);

	err = err ?: emstar_listing_open(NULL, EMSTAR_LISTING_CONNECTIONS, &connections);
	for (size_t i = 0; !err && i < emstar_listing_count(devices); i++) {
		const struct emstar_device_row *row = emstar_listing_device(devices, i);

		if (row->kind == EMSTAR_FRAMES)
			add_device(&usage, row, connections, uid);
	}
	if (usage.largest)
		usage.quota = read_quota();
	emstar_listing_close(connections);
	emstar_listing_close(devices);
	return usage;
}
