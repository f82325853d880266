// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>

#include "dev/server_clients.h"

struct emstar_guest {
	uint64_t connection; /* first, so that a bare id serves as a key */
	struct emstar_list node;
	max_align_t state[];
};

#define to_guest(ptr) emstar_container_of(ptr, struct emstar_guest, node)

static int compare(const void *one, const void *other)
{
	const uint64_t *a = one, *b = other;

	return (*a > *b) - (*a < *b);
}

void emstar_guests_init(struct emstar_guests *guests)
{
	emstar_list_init(&guests->present);
	emstar_list_init(&guests->forgotten);
}

static struct emstar_guest *find(const struct emstar_guests *guests, uint64_t connection)
{
	struct emstar_guest **found = tfind(&connection, &guests->tree, compare);

	return found ? *found : NULL;
}

void *emstar_guests_find(const struct emstar_guests *guests, uint64_t connection)
{
	struct emstar_guest *guest = find(guests, connection);

	return guest ? guest->state : NULL;
}

static struct emstar_guest *add(struct emstar_guests *guests, uint64_t connection)
{
	struct emstar_guest *guest = calloc(1, sizeof(*guest) + guests->state_size);

	if (!guest)
		return NULL;
	guest->connection = connection;
	if (!tsearch(guest, &guests->tree, compare)) {
		free(guest);
		return NULL;
	}
	emstar_list_append(&guests->present, &guest->node);
	return guest;
}

bool emstar_guests_greet(struct emstar_guests *guests, struct emstar_msg *msg)
{
	struct emstar_guest *guest;

	if (!guests->state_size)
		return true;
	guest = msg->type == EMSTAR_MSG_CONNECT ? add(guests, msg->connection) :
						  find(guests, msg->connection);
	if (!guest)
		return false;
	if (msg->type == EMSTAR_MSG_DISCONNECT)
		guests->leaving = guest;
	msg->state = guest->state;
	return true;
}

/* The user's function may end the server's event, and so forget the others. */
static void forget(struct emstar_guests *guests, struct emstar_guest *guest)
{
	if (guests->leaving == guest)
		guests->leaving = NULL;
	tdelete(guest, &guests->tree, compare);
	emstar_list_remove(&guest->node);
	if (guests->forget)
		guests->forget(guest->state, guests->data);
}

void emstar_guests_see_off(struct emstar_guests *guests)
{
	struct emstar_guest *guest = guests->leaving;

	if (guest) {
		forget(guests, guest);
		free(guest);
	}
}

void emstar_guests_forget_all(struct emstar_guests *guests)
{
	while (!emstar_list_empty(&guests->present)) {
		struct emstar_guest *guest = to_guest(guests->present.next);

		forget(guests, guest);
		emstar_list_append(&guests->forgotten, &guest->node);
	}
}

void emstar_guests_free(struct emstar_guests *guests)
{
	struct emstar_list *next;

	guests->forget = NULL;
	emstar_guests_forget_all(guests);
	for (struct emstar_list *node = guests->forgotten.next; node != &guests->forgotten;
	     node = next) {
		next = node->next;
		free(to_guest(node));
	}
}
