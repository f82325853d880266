/* SPDX-License-Identifier: MIT */
/* Request handling for the patterns that run without a loop. */
#ifndef EMSTAR_PATTERN_PROCESS_H
#define EMSTAR_PATTERN_PROCESS_H

#include <emstar/server.h>

/*
 * Passes one batch of requests to @fn, and sends the replies that it queues. Returns the number of
 * requests, or a negative errno.
 */
int emstar_process_requests(struct emstar_server *server,
			    void (*fn)(const struct emstar_msg *msg, void *data), void *data);

#endif
