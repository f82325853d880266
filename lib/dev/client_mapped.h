/* SPDX-License-Identifier: MIT */
/* How a client maps a status, and reads from the mapping. */
#ifndef EMSTAR_DEV_CLIENT_MAPPED_H
#define EMSTAR_DEV_CLIENT_MAPPED_H

#include <assert.h>
#include <string.h>

#include "dev/client.h"

/* Values are copied in whole steps of this many bytes, which for short ones is the fastest way. */
#define EMSTAR_LATCH_STEP 32

static_assert(EMSTAR_MAPPED_MAX % EMSTAR_LATCH_STEP == 0, "no step passes the end of a copy");

/* Maps the client's present view. Where the kernel offers no mapping, the client does without. */
int emstar_client_map(struct emstar_client *client);
void emstar_client_unmap(struct emstar_client *client);

static inline bool emstar_client_mapping_has_ended(const struct emstar_client *client)
{
	const struct emstar_ioc_mapped *latch = client->latch;

	return latch && __atomic_load_n(&latch->ended, __ATOMIC_RELAXED);
}

/*
 * Returns 0 if there is a value after the one numbered @seen, and otherwise -EAGAIN or -ENODEV. The
 * copy may be overwritten while this looks at it, but only once there is such a value.
 */
static inline int emstar_latch_check(const struct emstar_ioc_mapped *latch, uint64_t seen)
{
	/* This comes before the version, so that the last value is not missed. */
	bool ended = __atomic_load_n(&latch->ended, __ATOMIC_ACQUIRE);
	uint32_t version = __atomic_load_n(&latch->version, __ATOMIC_ACQUIRE);
	const volatile struct emstar_ioc_mapped_value *copy = &latch->values[version % 2];

	if (copy->sequence != seen)
		return 0;
	return ended ? -ENODEV : -EAGAIN;
}

/*
 * Copies the newest value to client->value. Returns false if it is too long for the mapping.
 * The steps R1 to R4 are those of the proof in kmod/latch.c.
 */
static inline bool emstar_latch_read(const struct emstar_ioc_mapped *latch,
				     struct emstar_client *client)
{
	const volatile struct emstar_ioc_mapped_value *copy;
	char *data = client->data;
	uint32_t version;
	size_t len;
	uint64_t sequence;
	int64_t time;

	do {
		version = __atomic_load_n(&latch->version, __ATOMIC_ACQUIRE); /* R1 */
		copy = &latch->values[version % 2];
		len = copy->len;
		if (len > EMSTAR_MAPPED_MAX)
			return false;
		sequence = copy->sequence;
		time = copy->time;
		for (size_t at = 0; at < len; at += EMSTAR_LATCH_STEP)
			memcpy(data + at, (const char *)copy->data + at, EMSTAR_LATCH_STEP);
		__atomic_thread_fence(__ATOMIC_ACQUIRE); /* R3 */
	} while (__atomic_load_n(&latch->version, __ATOMIC_RELAXED) != version); /* R4 */

	data[len] = '\0';
	client->value = (struct emstar_value){
		.data = data,
		.len = len,
		.sequence = sequence,
		.time = time + client->device.time_offset ?: -1,
	};
	return true;
}

#endif
