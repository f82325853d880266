/* SPDX-License-Identifier: MIT */
/* How a client maps a status, and reads from the mapping. */
#ifndef EMSTAR_DEV_CLIENT_MAPPED_H
#define EMSTAR_DEV_CLIENT_MAPPED_H

#include <string.h>

#include "dev/client.h"

/* Maps the client's present view. Where the kernel offers no mapping, the client does without. */
int emstar_client_map(struct emstar_client *client);
void emstar_client_unmap(struct emstar_client *client);

/*
 * Copies the newest value to client->value. Returns 0, -EAGAIN or -ENODEV if the client has that
 * value already, or -EMSGSIZE if it is too long for the mapping.
 *
 * The steps R1 to R4 are those of the proof in kmod/latch.c. What is read between R1 and R4 may be
 * torn, so it is only used to bound the copy, or to give up.
 */
static inline int emstar_latch_read(const struct emstar_ioc_mapped *latch,
				    struct emstar_client *client)
{
	/* This comes before the version, so that the last value is not missed. */
	bool ended = __atomic_load_n(&latch->ended, __ATOMIC_ACQUIRE);
	const volatile struct emstar_ioc_mapped_value *copy;
	uint32_t version, len;
	uint64_t sequence;
	int64_t time;

	do {
		version = __atomic_load_n(&latch->version, __ATOMIC_ACQUIRE); /* R1 */
		copy = &latch->values[version % 2];
		sequence = copy->sequence;
		if (sequence == client->value.sequence)
			return ended ? -ENODEV : -EAGAIN;
		time = copy->time;
		len = copy->len;
		if (len > EMSTAR_MAPPED_MAX)
			return -EMSGSIZE;
		memcpy(client->data, (const void *)copy->data, len);
		__atomic_thread_fence(__ATOMIC_ACQUIRE); /* R3 */
	} while (__atomic_load_n(&latch->version, __ATOMIC_RELAXED) != version); /* R4 */

	client->data[len] = '\0';
	client->value = (struct emstar_value){
		.data = client->data,
		.len = len,
		.sequence = sequence,
		.time = time + client->device.time_offset ?: -1,
	};
	return 0;
}

#endif
