/* SPDX-License-Identifier: MIT */
/* The state that a server keeps for each of its clients. */
#ifndef EMSTAR_DEV_SERVER_CLIENTS_H
#define EMSTAR_DEV_SERVER_CLIENTS_H

#include <emstar/server.h>

#include "base/list.h"

struct emstar_guests {
	size_t state_size; /* 0 if the server keeps none */
	emstar_forget_fn forget;
	void *data;
	void *tree; /* of tsearch(3), by connection */
	struct emstar_list present;
	struct emstar_list forgotten; /* a handler may still be using their memory */
	struct emstar_guest *leaving; /* its disconnect is the last message that was handed out */
};

void emstar_guests_init(struct emstar_guests *guests);
void *emstar_guests_find(const struct emstar_guests *guests, uint64_t connection);
/* Sets msg->state. Returns false if the client is one for which there was no memory. */
bool emstar_guests_greet(struct emstar_guests *guests, struct emstar_msg *msg);
/* Forgets the client that has left, if any. No message may be borrowed. */
void emstar_guests_see_off(struct emstar_guests *guests);
void emstar_guests_forget_all(struct emstar_guests *guests);
/* Calls no one. */
void emstar_guests_free(struct emstar_guests *guests);

#endif
