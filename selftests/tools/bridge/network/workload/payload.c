// SPDX-License-Identifier: MIT
/* The bytes of records and values, from which a reader can tell what it should have got. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

static char filler(uint64_t number, size_t offset)
{
	return (char)('a' + (number + offset + offset / 26) % 26);
}

size_t payload_make(const char **payload, uint64_t number)
{
	static char bytes[1 << 20];
	size_t len = (size_t)sprintf(bytes, "%" PRIu64 " %.6f %" PRIu64 " ", number, shared_time(),
				     options.size);

	for (; len < options.size - 1; len++)
		bytes[len] = filler(number, len);
	bytes[len++] = '\n';
	bytes[len] = '\0';
	*payload = bytes;
	return len;
}

bool payload_read(const char *payload, size_t len, uint64_t *number, double *time)
{
	char *rest;

	*number = strtoull(payload, &rest, 10);
	*time = strtod(rest, &rest);
	if (strtoull(rest, &rest, 10) != len || *rest != ' ')
		return false;
	for (size_t i = (size_t)(rest + 1 - payload); i < len - 1; i++)
		if (payload[i] != filler(*number, i))
			return false;
	return payload[len - 1] == '\n';
}
