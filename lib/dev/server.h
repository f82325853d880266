/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_DEV_SERVER_H
#define EMSTAR_DEV_SERVER_H

#include <emstar/server.h>

#include "dev/batch.h"
#include "dev/inbox.h"
#include "dev/outbox.h"
#include "dev/server_clients.h"

/* Functions that any thread may call use only the fd. */
struct emstar_server {
	int fd;
	bool owns_fd;
	bool takes_lines;
	pid_t pid; /* the process whose queues and clients these are, and not a child's copies */
	struct emstar_batch batch;
	struct emstar_device_info device;
	struct emstar_inbox inbox;
	struct emstar_outbox replies;
	struct emstar_outbox records;
	struct emstar_server_clients clients;
	struct emstar_msg msg;
};

/* As emstar_server_create(), and logs a failure with its cause and cure. */
int emstar_server_create_logged(const struct emstar_server_opts *opts,
				struct emstar_server **server);

/* Gives the device EMSTAR_DEV_LINES. Only the first call costs anything. */
void emstar_server_take_lines(struct emstar_server *server);

/* Sends the queued records, and leaves the replies. */
int emstar_server_send_records(struct emstar_server *server);

/* One step of emstar_server_next(): it forgets no one, and sets NULL for a message to pass over. */
int emstar_server_step(struct emstar_server *server, const struct emstar_msg **msg);

#endif
