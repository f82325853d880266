// SPDX-License-Identifier: MIT
/* Ordinary processes that echo, with or without a loop. */

#include <stdio.h>
#include <unistd.h>

#include "priority.h"

static long own_index;
static void (*own_hook)(const struct emstar_msg *msg);
static struct emstar_client *next;
static pid_t *started;

static const char *name_of(long index)
{
	static char name[32];

	snprintf(name, sizeof(name), "priority%ld", index);
	return name;
}

struct emstar_client *open_server(long index)
{
	struct emstar_client *client;

	check(!emstar_client_open(
		EMSTAR_OPTS(client, .name = name_of(index), .kind = EMSTAR_REQUEST), &client));
	return client;
}

/* Returns the reply, which is as long as the request. */
static const void *handle(const struct emstar_msg *msg)
{
	struct emstar_result result;

	if (own_hook)
		own_hook(msg);
	if (!next)
		return msg->data;
	check(!emstar_client_call(next, msg->data, msg->len, 0, &result) && result.len == msg->len);
	return result.data;
}

static void serve_dedicated(void)
{
	struct emstar_server *server;
	const struct emstar_msg *msg;

	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name_of(own_index),
						.kind = EMSTAR_REQUEST, .flags = trial.flags),
				    &server));
	ready();
	for (;;)
		check(!emstar_server_wait(server, &msg) &&
		      !emstar_server_queue_reply(server, msg->label, 0, handle(msg), msg->len));
}

static int on_request(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *data)
{
	return emstar_buf_append(reply, handle(msg), msg->len);
}

static void serve_in_loop(void)
{
	struct emstar_loop *loop;

	check(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = trial.backend), &loop));
	check(!emstar_request_add(loop,
				  EMSTAR_OPTS(request, .name = name_of(own_index),
					      .handler = on_request, .flags = trial.flags),
				  NULL));
	ready();
	emstar_loop_run(loop);
}

static void serve(void)
{
	*started = getpid();
	if (own_index)
		next = open_server(own_index - 1);
	(trial.backend ? serve_in_loop : serve_dedicated)();
}

pid_t start_server(long index, void (*hook)(const struct emstar_msg *msg))
{
	own_index = index;
	own_hook = hook;
	started = share(sizeof(*started));
	spawn(serve);
	return *started;
}
