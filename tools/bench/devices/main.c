// SPDX-License-Identifier: MIT
/* The races that need the module. Every server is another process than its client. */

#include <stdio.h>
#include <unistd.h>

#include "devices.h"

_Alignas(4096) char messages[BATCH * MAX_MESSAGE];
char device_name[32];

void choose_name(void)
{
	snprintf(device_name, sizeof(device_name), "bench%d", getpid());
}

/* Its first value is message 0. A stream's ring has room for twice what is appended at once. */
struct emstar_server *new_server(const char *name, uint32_t kind)
{
	struct emstar_server_opts opts = { .size = sizeof(opts), .name = name, .kind = kind };
	struct emstar_server *server;

	if (kind == EMSTAR_STATUS) {
		opts.text = message(0);
		opts.text_len = size;
	}
	if (kind == EMSTAR_STREAM && size > 64)
		opts.ring_size = 2 * BATCH * size;
	check(!emstar_server_create(&opts, &server));
	return server;
}

struct emstar_client *new_client(const char *name, uint32_t kind)
{
	struct emstar_client *client;

	check(!emstar_client_open(EMSTAR_OPTS(client, .name = name, .kind = kind), &client));
	return client;
}

int main(int argc, char **argv)
{
	static const struct race *const tables[] = { status_races, call_races,	stream_races,
						     open_races,   typed_races, NULL };

	return race_main(tables, argc, argv);
}
