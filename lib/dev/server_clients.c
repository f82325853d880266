// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>

#include "dev/server_clients.h"

struct emstar_client_state {
	uint64_t connection; /* first, so that a bare id serves as a key */
	struct emstar_list node;
	max_align_t state[];
};

#define to_client(ptr) emstar_container_of(ptr, struct emstar_client_state, node)

static int compare(const void *one, const void *other)
{
	const uint64_t *a = one, *b = other;

	return (*a > *b) - (*a < *b);
}

void emstar_server_clients_init(struct emstar_server_clients *clients)
{
	emstar_list_init(&clients->present);
	emstar_list_init(&clients->forgotten);
}

static struct emstar_client_state *find(const struct emstar_server_clients *clients,
					uint64_t connection)
{
	struct emstar_client_state **found = tfind(&connection, &clients->tree, compare);

	return found ? *found : NULL;
}

void *emstar_server_clients_get_state(const struct emstar_server_clients *clients,
				      uint64_t connection)
{
	struct emstar_client_state *client = find(clients, connection);

	return client ? client->state : NULL;
}

static struct emstar_client_state *add(struct emstar_server_clients *clients, uint64_t connection)
{
	struct emstar_client_state *client = calloc(1, sizeof(*client) + clients->state_size);

	if (!client)
		return NULL;
	client->connection = connection;
	if (!tsearch(client, &clients->tree, compare)) {
		free(client);
		return NULL;
	}
	emstar_list_append(&clients->present, &client->node);
	return client;
}

bool emstar_server_clients_find_or_add(struct emstar_server_clients *clients,
				       struct emstar_msg *msg)
{
	struct emstar_client_state *client;

	client = msg->type == EMSTAR_MSG_CONNECT ? add(clients, msg->connection) :
						   find(clients, msg->connection);
	if (!client)
		return false;
	if (msg->type == EMSTAR_MSG_DISCONNECT)
		clients->leaving = client;
	msg->state = client->state;
	return true;
}

/* The ->forget callback may end the server's event, which removes all the other clients. */
static void forget(struct emstar_server_clients *clients, struct emstar_client_state *client)
{
	if (clients->leaving == client)
		clients->leaving = NULL;
	tdelete(client, &clients->tree, compare);
	emstar_list_remove(&client->node);
	if (clients->forget)
		clients->forget(client->state, clients->data);
}

void emstar_server_clients_remove_leaving(struct emstar_server_clients *clients)
{
	struct emstar_client_state *client = clients->leaving;

	if (client) {
		forget(clients, client);
		free(client);
	}
}

void emstar_server_clients_remove_all(struct emstar_server_clients *clients)
{
	while (!emstar_list_empty(&clients->present)) {
		struct emstar_client_state *client = to_client(clients->present.next);

		forget(clients, client);
		emstar_list_append(&clients->forgotten, &client->node);
	}
}

void emstar_server_clients_free(struct emstar_server_clients *clients)
{
	struct emstar_list *next;

	clients->forget = NULL;
	emstar_server_clients_remove_all(clients);
	for (struct emstar_list *node = clients->forgotten.next; node != &clients->forgotten;
	     node = next) {
		next = node->next;
		free(to_client(node));
	}
}
