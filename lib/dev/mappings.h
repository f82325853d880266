/* SPDX-License-Identifier: MIT */
/* The mappings of a frame device's buffers. Each is made when it is first needed, and then kept. */
#ifndef EMSTAR_DEV_MAPPINGS_H
#define EMSTAR_DEV_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct emstar_mappings {
	int fd;
	int protection;
	size_t size; /* of each */
	bool (*is_in_use)(const struct emstar_mappings *mappings, const void *address);
	void **addresses; /* by the buffer's number; NULL where there is no mapping */
	uint32_t count;
};

void emstar_mappings_init(struct emstar_mappings *mappings, int fd, int protection, size_t max_size,
			  bool (*is_in_use)(const struct emstar_mappings *, const void *));
void emstar_mappings_release(struct emstar_mappings *mappings);
void *emstar_mappings_add(struct emstar_mappings *mappings, uint32_t number);

/* With locked memory, maps the buffers that the device has now. Returns 0 or -ENOMEM. */
int emstar_mappings_reserve(struct emstar_mappings *mappings);

/* Returns NULL if the buffer cannot be mapped. */
static inline void *emstar_mappings_get(struct emstar_mappings *mappings, uint32_t number)
{
	if (number < mappings->count && mappings->addresses[number])
		return mappings->addresses[number];
	return emstar_mappings_add(mappings, number);
}

#endif
