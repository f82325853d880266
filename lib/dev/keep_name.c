// SPDX-License-Identifier: MIT
/* A release that computes other names cannot take over the devices of this one. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dev/keep_name.h"

/* FNV-1a */
#define HASH_START UINT64_C(0xcbf29ce484222325)
#define HASH_PRIME UINT64_C(0x100000001b3)

static uint64_t hash(uint64_t sum, const void *data, size_t len)
{
	const unsigned char *bytes = data;

	for (size_t i = 0; bytes && i < len; i++)
		sum = (sum ^ bytes[i]) * HASH_PRIME;
	return sum;
}

/* umask() reads the mask only by changing it, which other threads would notice. */
static mode_t read_umask(void)
{
	FILE *status = fopen("/proc/thread-self/status", "re");
	bool found = false;
	char line[128];
	mode_t mask;

	while (status && !found && fgets(line, sizeof(line), status))
		found = !strncmp(line, "Umask:", 6);
	if (status)
		fclose(status);
	if (found)
		return strtoul(line + 6, NULL, 8);
	mask = umask(077);
	umask(mask);
	return mask;
}

/* The path may lead to another mount by now. */
static uint64_t hash_path(const struct emstar_creation *creation)
{
	struct stat dir;
	uint64_t mount = fstat(creation->dir, &dir) ? 0 : dir.st_dev;

	return hash(hash(HASH_START, &mount, sizeof(mount)), creation->path,
		    strlen(creation->path));
}

/* The first text of a status is only its value. That of a request device is its usage text. */
static uint64_t hash_properties(const struct emstar_creation *creation)
{
	const struct emstar_ioc_create *arg = creation->arg;
	size_t usage_len = arg->kind == EMSTAR_KIND_STATUS ? 0 : arg->value.text_len;
	const uint64_t numbers[] = {
		arg->kind,     arg->flags,     arg->mode & ~read_umask(),
		arg->max_size, arg->ring_size, arg->timeout,
		arg->borrow,   usage_len,      arg->schema_len,
		geteuid(),     getegid(),      creation->takes_lines,
	};
	uint64_t sum = hash(HASH_START, numbers, sizeof(numbers));

	sum = hash(sum, arg->type, sizeof(arg->type));
	sum = hash(sum, (const void *)(uintptr_t)arg->schema, arg->schema_len);
	return hash(sum, (const void *)(uintptr_t)arg->value.text, usage_len);
}

void emstar_keep_name(char name[EMSTAR_KEEP_NAME_LEN + 1], const struct emstar_creation *creation)
{
	snprintf(name, EMSTAR_KEEP_NAME_LEN + 1, EMSTAR_KEEP_PREFIX "%016" PRIx64 "%016" PRIx64,
		 hash_path(creation), hash_properties(creation));
}
