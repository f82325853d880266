// SPDX-License-Identifier: MIT
/* Servers of a stream or a status. They log "made NUMBER". */

#include <inttypes.h>

#include <emstar/server.h>

#include "workload.h"

static struct emstar_server *server;

static void append(uint64_t number)
{
	const char *payload;
	size_t len = payload_make(&payload, number);

	must(emstar_server_append(server, payload, len, 0), options.name);
	note("made %" PRIu64, number);
}

void stream_start(void)
{
	must(emstar_server_create(EMSTAR_OPTS(server, .name = options.name, .kind = EMSTAR_STREAM,
					      .max_size = options.size, .ring_size = options.ring),
				  &server),
	     options.name);
	repeat(append);
}

/* The device is created with its first value, so that no reader sees an empty one. */
static void publish(uint64_t number)
{
	const char *payload;
	size_t len = payload_make(&payload, number);

	if (server)
		must(emstar_server_publish(server, payload, len), options.name);
	else
		must(emstar_server_create(EMSTAR_OPTS(server, .name = options.name,
						      .kind = EMSTAR_STATUS, .text = payload,
						      .max_size = options.size),
					  &server),
		     options.name);
	note("made %" PRIu64, number);
}

void status_start(void)
{
	repeat(publish);
}
