/* SPDX-License-Identifier: MIT */
/* The state of a client, shared by the client*.c files. */
#ifndef EMSTAR_DEV_CLIENT_H
#define EMSTAR_DEV_CLIENT_H

#include <emstar/client.h>

#include "dev/inbox.h"

struct emstar_client {
	int fd;
	pid_t opener; /* 0 if the fd is the caller's */
	uint32_t access;
	struct emstar_device_info device;

	/* A status's value, or a request device's reply; NULL without read access */
	char *data;
	size_t size; /* not counting a byte for the NUL */
	struct emstar_value value;

	struct emstar_inbox records; /* has no data unless the client can read a stream */
	struct emstar_record record;
	uint64_t position; /* the next record's sequence number, if none is lost */
	bool framed;

	struct emstar_inbox results; /* has no data unless the client can submit */
};

static inline uint32_t emstar_default_access(uint32_t kind)
{
	return kind == EMSTAR_REQUEST ? EMSTAR_ACCESS_CALL : EMSTAR_ACCESS_READ;
}

/* Replaces client->data, whose contents are lost. */
int emstar_client_reserve(struct emstar_client *client, size_t size);

/*
 * The sequence number after the last that a stream has used, if this client has no record left to
 * get. Otherwise 0.
 */
uint64_t emstar_client_get_drained_position(const struct emstar_client *client);

#endif
