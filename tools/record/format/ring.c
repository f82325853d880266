// SPDX-License-Identifier: MIT

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

#include "cli/alloc.h"
#include "ring.h"

#define EXTENSION ".mcap"

static size_t stem_len(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && !strcasecmp(dot, EXTENSION) ? (size_t)(dot - name) : strlen(name);
}

char *ring_file_name(const char *ring, uint64_t number)
{
	int len = stem_len(ring);

	return format_text("%.*s.%06" PRIu64 "%s", len, ring, number, ring + len);
}

/* Returns 0 if @name is not a file of @ring. Both are without their directory. */
static uint64_t number_of(const char *name, const char *ring)
{
	size_t len = stem_len(ring);
	uint64_t number;
	char *expected;

	if (strlen(name) <= len)
		return 0;
	number = strtoull(name + len + 1, NULL, 10);
	expected = ring_file_name(ring, number);
	number = strcmp(name, expected) ? 0 : number;
	free(expected);
	return number;
}

static int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

size_t ring_find_files(const char *ring, uint64_t **numbers)
{
	const char *slash = strrchr(ring, '/'), *base = slash ? slash + 1 : ring;
	char *path = format_text("%.*s.", (int)(base - ring), ring);
	DIR *directory = opendir(path);
	size_t count = 0;

	free(path);
	*numbers = NULL;
	if (!directory)
		return 0;
	for (struct dirent *entry; (entry = readdir(directory));) {
		uint64_t number = number_of(entry->d_name, base);

		if (!number)
			continue;
		*numbers = must(reallocarray(*numbers, count + 1, sizeof(number)));
		(*numbers)[count++] = number;
	}
	closedir(directory);
	if (count)
		qsort(*numbers, count, sizeof(**numbers), compare_numbers);
	return count;
}
