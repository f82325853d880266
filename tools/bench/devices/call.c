// SPDX-License-Identifier: MIT
/* Calls to a server that echoes. */

#include "devices.h"

static struct emstar_client *client, *tap;

static void serve_dedicated(void)
{
	struct emstar_server *server = new_server(device_name, EMSTAR_REQUEST);
	const struct emstar_msg *msg;

	ready();
	for (;;)
		check(!emstar_server_wait(server, &msg) &&
		      !emstar_server_queue_reply(server, msg->label, 0, msg->data, msg->len));
}

static int echo(struct emstar_event *event, const struct emstar_msg *msg, struct emstar_buf *reply,
		void *data)
{
	return emstar_buf_append(reply, msg->data, msg->len);
}

static void serve_in_loop(void)
{
	struct emstar_loop *loop;

	check(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant), &loop));
	check(!emstar_request_add(loop, EMSTAR_OPTS(request, .name = device_name, .handler = echo),
				  NULL));
	ready();
	emstar_loop_run(loop);
}

static void open_client(void)
{
	choose_name();
	spawn(variant ? serve_in_loop : serve_dedicated);
	client = new_client(device_name, EMSTAR_REQUEST);
}

static void call(long ops)
{
	struct emstar_result result;

	while (ops--) {
		stamp(message(0), ops);
		check(!emstar_client_call(client, message(0), size, 0, &result) &&
		      is_stamped(result.data, (long)result.len, ops));
	}
}

/* Takes the entries that are there, and returns how many. */
static long read_tap(void)
{
	const struct emstar_tap_entry *entry;
	long count = 0;

	do {
		check(!emstar_client_next_tap_entry(tap, &entry) && !entry->lost &&
		      (long)entry->len == size);
		count++;
	} while (emstar_client_has_tap_entry(tap));
	return count;
}

static void open_client_and_tap(void)
{
	open_client();
	check(!emstar_client_open(
		EMSTAR_OPTS(client, .name = device_name, .flags = EMSTAR_CLIENT_TAP), &tap));
}

/* Each call has two entries: its request and its outcome. */
static void call_and_read_tap(long ops)
{
	for (; ops > 0; ops -= BATCH) {
		call(BATCH);
		for (long left = 2L * BATCH; left;)
			left -= read_tap();
	}
}

static void collect_batch(long first)
{
	struct pollfd results = { emstar_client_get_fd(client), emstar_client_get_events(client) };
	struct emstar_result result;

	for (int i = 0; i < BATCH; i++) {
		if (!emstar_client_has_result(client))
			check(poll(&results, 1, -1) == 1);
		check(!emstar_client_next_result(client, NULL, NULL, &result) && !result.error &&
		      is_stamped(result.data, (long)result.len, first + i));
	}
}

static void call_many(long ops)
{
	struct emstar_submission batch[BATCH];

	for (int i = 0; i < BATCH; i++)
		batch[i] = (struct emstar_submission){ .request = message(i), .len = size };
	for (long first = 0; first < ops; first += BATCH) {
		for (int i = 0; i < BATCH; i++)
			stamp(message(i), first + i);
		check(emstar_client_submit_many(client, batch, BATCH) == BATCH);
		collect_batch(first);
	}
}

static const struct contender dedicated[] = {
	{ "emstar", open_client, call },
	{ "futex", futex_open, futex_call, NULL, 64 },
	{ "seqpacket", socket_open, socket_call, "dedicated" },
	{ "CUSE", cuse_open, cuse_call, NULL, CUSE_MAX_IOCTL },
	{ "D-Bus", dbus_open, dbus_call },
	{},
};

static const struct contender tapped[] = {
	{ "emstar", open_client_and_tap, call_and_read_tap },
	{ "untapped", open_client, call },
	{},
};

static const struct contender in_loop[] = {
	{ "emstar", open_client, call, "epoll" },
	{ "emstar-io_uring", open_client, call, "io_uring" },
	{ "seqpacket", socket_open, socket_call, "epoll" },
	{},
};

static const struct contender many[] = {
	{ "emstar", open_client, call_many },
	{ "seqpacket", socket_open, socket_call_many, "batches" },
	{},
};

const struct race call_races[] = {
	{ "call", 64, 500, CLOCK_MONOTONIC, dedicated },
	{ "call", 4096, 200, CLOCK_MONOTONIC, dedicated },
	{ "call", 65536, 50, CLOCK_MONOTONIC, dedicated },
	{ "call-tapped", 64, 8L * BATCH, CLOCK_MONOTONIC, tapped },
	{ "call-loop", 64, 500, CLOCK_MONOTONIC, in_loop },
	{ "call-many", 64, 32L * BATCH, CLOCK_MONOTONIC, many },
	{ "call-many", 4096, 8L * BATCH, CLOCK_MONOTONIC, many },
	{ "call-many", 65536, 2L * BATCH, CLOCK_MONOTONIC, many },
	{},
};
