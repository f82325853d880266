// SPDX-License-Identifier: MIT
/* Reading a status through its mapping. */

#include <stdio.h>
#include <unistd.h>

#include "shared.h"

static struct emstar_server *server;
static struct emstar_client *client;
static char message[TOUCHED];

static void open_both(void)
{
	const struct emstar_value *value;
	char name[32];

	snprintf(name, sizeof(name), "bench%d", getpid());
	stamp(message, 7);
	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = EMSTAR_STATUS,
						.flags = EMSTAR_DEV_PASSIVE, .text = message,
						.text_len = sizeof(message)),
				    &server));
	check(!emstar_client_open(EMSTAR_OPTS(client, .name = name, .flags = EMSTAR_CLIENT_MAPPED),
				  &client));
	check(!emstar_client_get_value(client, &value));
}

static void get_values(long ops)
{
	const struct emstar_value *value;

	while (ops--)
		check(!emstar_client_get_value(client, &value) && is_stamped(value->data, 7));
}

static void look(long ops)
{
	const struct emstar_value *value;

	while (ops--)
		check(emstar_client_next_value(client, &value) == -EAGAIN);
}

/* The cost of reading a new value is that of this with the read, less that without. */
static void publish_and_get(long ops)
{
	const struct emstar_value *value;

	while (ops--) {
		stamp(message, ops);
		check(!emstar_server_publish(server, message, sizeof(message)));
		check(variant ||
		      (!emstar_client_get_value(client, &value) && is_stamped(value->data, ops)));
	}
}

static const struct contender readers[] = {
	{ "emstar", open_both, get_values },
	{ "emstar-new", open_both, publish_and_get },
	{ "publish-alone", open_both, publish_and_get, "alone" },
	{ "emstar-look", open_both, look },
	{ "iceoryx", iceoryx_open_idle, iceoryx_look },
	{},
};

const struct race mapped_races[] = {
	{ "mapped", TOUCHED, 20000, CLOCK_MONOTONIC, readers },
	{},
};
