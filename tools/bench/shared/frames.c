// SPDX-License-Identifier: MIT
/* Our transport: a frame device for each topic. */

#include <stdio.h>
#include <unistd.h>

#include "shared.h"

static struct emstar_server *server;
static struct emstar_client *client;
static pid_t contender;

static const char *name_of(const char *topic)
{
	static char name[64];

	snprintf(name, sizeof(name), "bench%d-%s", contender, topic);
	return name;
}

static void start(void)
{
	contender = getpid();
}

/* It is passive, since the two sides of a round trip read from each other. */
static void offer(const char *topic)
{
	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name_of(topic),
						.kind = EMSTAR_FRAMES, .flags = EMSTAR_DEV_PASSIVE,
						.max_size = size),
				    &server));
}

static void subscribe(const char *topic, bool will_wait)
{
	check(!emstar_client_open(
		EMSTAR_OPTS(client, .name = name_of(topic), .kind = EMSTAR_FRAMES), &client));
}

static void send_frame(long number)
{
	void *buffer;

	check(!emstar_server_borrow(server, &buffer));
	stamp(buffer, number);
	check(!emstar_server_publish_frame(server, buffer, size, NULL, 0, 0));
}

static void receive_frame(long number, bool wait)
{
	const struct emstar_frame *frame;

	check(!(wait ? emstar_client_wait_frame(client, EMSTAR_FOREVER, &frame) :
		       emstar_client_next_frame(client, &frame)));
	check(frame->len == (size_t)size && is_stamped(frame->data, number));
}

const struct transport frames_transport = { start, offer, subscribe, send_frame, receive_frame };
