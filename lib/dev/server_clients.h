/* SPDX-License-Identifier: MIT */
/* The state that a server keeps for each of its clients. */
#ifndef EMSTAR_DEV_SERVER_CLIENTS_H
#define EMSTAR_DEV_SERVER_CLIENTS_H

#include <emstar/server.h>

#include "base/list.h"

struct emstar_server_clients {
	size_t state_size; /* 0 if the server keeps none */
	emstar_forget_fn forget;
	void *data;
	void *tree; /* a tsearch(3) tree, keyed by connection */
	struct emstar_list present;
	struct emstar_list forgotten; /* removed, but a handler may still use their state */
	/* The client whose disconnect was the last message handed out, or NULL */
	struct emstar_client_state *leaving;
};

void emstar_server_clients_init(struct emstar_server_clients *clients);
void *emstar_server_clients_get_state(const struct emstar_server_clients *clients,
				      uint64_t connection);
/*
 * For a server that keeps state: sets msg->state, which is allocated for a connect message. Returns
 * false if the client has no state, because that allocation failed.
 */
bool emstar_server_clients_find_or_add(struct emstar_server_clients *clients,
				       struct emstar_msg *msg);
/* Removes the client that has just disconnected, if any. No message may still be in use. */
void emstar_server_clients_remove_leaving(struct emstar_server_clients *clients);
void emstar_server_clients_remove_all(struct emstar_server_clients *clients);
/* Does not call ->forget. */
void emstar_server_clients_free(struct emstar_server_clients *clients);

#endif
