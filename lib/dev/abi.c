// SPDX-License-Identifier: MIT
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/client.h>
#include <emstar/server.h>

#include "dev/abi.h"

#define SAME(ours, kernels) static_assert((int)(ours) == (int)(kernels), "passed on unchanged")

SAME(EMSTAR_STATUS, EMSTAR_KIND_STATUS);
SAME(EMSTAR_REQUEST, EMSTAR_KIND_REQUEST);
SAME(EMSTAR_STREAM, EMSTAR_KIND_STREAM);
SAME(EMSTAR_FRAMES, EMSTAR_KIND_FRAMES);
SAME(EMSTAR_DEV_PASSIVE, EMSTAR_DEVICE_PASSIVE);
SAME(EMSTAR_DEV_WRITABLE, EMSTAR_DEVICE_WRITABLE);
SAME(EMSTAR_DEV_CONNECTIONS, EMSTAR_DEVICE_CONNECTIONS);
SAME(EMSTAR_DEV_CANCELS, EMSTAR_DEVICE_CANCELS);
SAME(EMSTAR_DEV_WAITS_FOR_CHILDREN, EMSTAR_DEVICE_WAITS_FOR_CHILDREN);
SAME(EMSTAR_MSG_REQUEST, EMSTAR_MESSAGE_REQUEST);
SAME(EMSTAR_MSG_CONNECT, EMSTAR_MESSAGE_CONNECT);
SAME(EMSTAR_MSG_DISCONNECT, EMSTAR_MESSAGE_DISCONNECT);
SAME(EMSTAR_MSG_CANCEL, EMSTAR_MESSAGE_CANCEL);
SAME(EMSTAR_TAP_REQUEST, EMSTAR_ENTRY_REQUEST);
SAME(EMSTAR_TAP_OUTCOME, EMSTAR_ENTRY_OUTCOME);
SAME(EMSTAR_SCHEMA_TEXT_MAX, EMSTAR_SCHEMA_MAX);
SAME(EMSTAR_SCHEMA_SIZE_MAX, EMSTAR_SIZE_MAX);

const char *emstar_dev_kind_name(uint32_t kind)
{
	switch (kind) {
	case EMSTAR_STATUS:
		return "status";
	case EMSTAR_REQUEST:
		return "request";
	case EMSTAR_STREAM:
		return "stream";
	case EMSTAR_FRAMES:
		return "frames";
	default:
		return "unknown";
	}
}

static void show_schemas(struct emstar_device_info *device)
{
	device->info.schema = device->schemas.part[EMSTAR_PART_VALUE];
	device->info.request_schema = device->schemas.part[EMSTAR_PART_REQUEST];
	device->info.reply_schema = device->schemas.part[EMSTAR_PART_REPLY];
	device->info.schema_text = device->schema_text ?: "";
}

int emstar_device_info_read(struct emstar_device_info *device, int fd)
{
	struct emstar_ioc_info info = { 0 };
	int err = emstar_ioctl(fd, EMSTAR_IOC_INFO, &info);

	/* Other drivers refuse an unknown ioctl with all sorts of errors, and a few accept it. */
	if (err || !info.kind)
		return err == -EBADF ? err : -ENOTTY;

	memcpy(device->type, info.type, sizeof(device->type));
	device->position = info.position;
	device->untapped = info.untapped;
	device->time_offset = info.time_offset;
	device->schema_len = info.schema_len;
	device->info = (struct emstar_dev_info){
		.instance = info.instance,
		.connection = info.connection,
		.sequence = info.sequence,
		.time = info.time,
		.lost = info.lost,
		.timeout = info.timeout,
		.max_size = info.max_size,
		.ring_size = info.ring_size,
		.type = device->type,
		.kind = info.kind,
		.flags = info.flags,
		.owner_pid = info.owner,
	};
	show_schemas(device);
	return 0;
}

static bool can_have(const struct emstar_dev_info *info, enum emstar_part part)
{
	if (part == EMSTAR_PART_VALUE)
		return info->kind == EMSTAR_STATUS ? *info->type : info->kind != EMSTAR_REQUEST;
	return part == EMSTAR_PART_REQUEST || info->kind == EMSTAR_REQUEST;
}

/* The text may describe data that the device never sends, and whose length nothing would check. */
static void drop_unused_schemas(struct emstar_device_info *device)
{
	for (int part = 0; part < EMSTAR_NR_PARTS; part++) {
		if (can_have(&device->info, part))
			continue;
		emstar_schema_free(device->schemas.part[part]);
		device->schemas.part[part] = NULL;
	}
}

/* A bad schema is no error here, since a client that has no schema of its own can do without it. */
int emstar_device_schemas_read(struct emstar_device_info *device, int fd)
{
	struct emstar_ioc_schema arg = { .size = device->schema_len };
	int err;

	if (!device->schema_len)
		return 0;
	device->schema_text = calloc(device->schema_len + 1, 1);
	if (!device->schema_text)
		return -ENOMEM;
	arg.data = (uintptr_t)device->schema_text;
	err = emstar_ioctl(fd, EMSTAR_IOC_SCHEMA, &arg);
	if (err >= 0)
		err = emstar_schemas_parse(&device->schemas, device->schema_text, NULL);
	if (err)
		emstar_schemas_release(&device->schemas);
	drop_unused_schemas(device);
	device->schema_error = err;
	show_schemas(device);
	return err == -ENOMEM ? err : 0;
}

void emstar_device_info_release(struct emstar_device_info *device)
{
	emstar_schemas_release(&device->schemas);
	free(device->schema_text);
}

int emstar_abi_type(char field[EMSTAR_TYPE_SIZE], const char *type)
{
	if (type && !memccpy(field, type, '\0', EMSTAR_TYPE_SIZE))
		return -EINVAL;
	return 0;
}
