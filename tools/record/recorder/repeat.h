/* SPDX-License-Identifier: MIT */
/*
 * What each file of a ring repeats at its start, so that it is whole when the earlier ones have
 * been deleted: which devices exist, and the values of the statuses.
 */
#ifndef RECORD_RECORDER_REPEAT_H
#define RECORD_RECORDER_REPEAT_H

#include "channels.h"

/* It starts zeroed. */
struct repeats {
	struct repeated *first;
};

/* Keeps what it needs of a chunk that has been written. */
void repeats_update(struct repeats *repeats, const struct channels *channels,
		    const struct mcap_packed *chunk);

/* Appends the message records that the next file has to start with, before @chunk. */
void repeats_put(const struct repeats *repeats, const struct channels *channels,
		 const struct mcap_packed *chunk, struct emstar_buf *records);

void repeats_release(struct repeats *repeats);

#endif
