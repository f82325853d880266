/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_DEV_SERVER_H
#define EMSTAR_DEV_SERVER_H

#include <emstar/server.h>

#include "dev/inbox.h"

/* Replies that wait for the next system call. A device that takes no requests has no room. */
struct emstar_outbox {
	struct emstar_ioc_reply *replies; /* EMSTAR_BATCH_MAX of them */
	unsigned int count;
	char *data;
	size_t size;
	size_t used;
};

/* Functions that any thread may call use only the fd. */
struct emstar_server {
	int fd;
	bool owns_fd;
	unsigned int batch;
	struct emstar_facts facts;
	struct emstar_inbox inbox;
	struct emstar_outbox outbox;
	struct emstar_msg msg;
};

/* Whether another reply can be queued without sending those before it */
static inline bool emstar_server_has_room(const struct emstar_server *server, size_t len)
{
	const struct emstar_outbox *outbox = &server->outbox;

	return outbox->count < EMSTAR_BATCH_MAX && len <= outbox->size - outbox->used;
}

#endif
