/* SPDX-License-Identifier: MIT */
/* What the patterns have in common when they have no loop. */
#ifndef EMSTAR_PATTERN_PROCESS_H
#define EMSTAR_PATTERN_PROCESS_H

#include <emstar/server.h>

/* Hands one batch of requests to @fn, and sends the replies that it queues. Returns how many. */
int emstar_process_requests(struct emstar_server *server,
			    void (*fn)(const struct emstar_msg *msg, void *data), void *data);

#endif
