// SPDX-License-Identifier: MIT
/*
 * Records to eight processes. A stream never waits for its readers, so in both contenders the writer
 * waits, after each batch, until all have had it.
 */

#include <sys/eventfd.h>
#include <unistd.h>

#include "devices.h"

#define READERS 8

static struct emstar_server *server;
static int sockets[READERS][2], reader;
static int receipts;
static long written;

static void await_receipts(void)
{
	eventfd_t count;

	for (eventfd_t total = 0; total < READERS; total += count)
		check(!eventfd_read(receipts, &count));
}

static void read_stream(void)
{
	struct emstar_client *client = new_client(device_name, EMSTAR_STREAM);
	struct pollfd records = { emstar_client_get_fd(client), POLLIN };
	const struct emstar_record *record;

	ready();
	for (long number = 0;;) {
		if (!emstar_client_has_record(client))
			check(poll(&records, 1, -1) == 1);
		check(!emstar_client_next_record(client, &record) &&
		      is_stamped(record->data, (long)record->len, number));
		if (++number % BATCH == 0)
			eventfd_write(receipts, 1);
	}
}

static void open_stream(void)
{
	choose_name();
	receipts = eventfd(0, 0);
	server = new_server(device_name, EMSTAR_STREAM);
	for (int i = 0; i < READERS; i++)
		spawn(read_stream);
}

static void write_stream(long ops)
{
	for (; ops > 0; ops -= BATCH) {
		for (int i = 0; i < BATCH; i++) {
			stamp(message(0), written++);
			check(!emstar_server_queue_append(server, message(0), size, 0));
		}
		check(!emstar_server_flush(server));
		await_receipts();
	}
}

static void read_socket(void)
{
	struct mmsghdr *batch = socket_batch();

	ready();
	for (long number = 0;;) {
		check(recvmmsg(sockets[reader][1], batch, BATCH, 0, NULL) == BATCH);
		for (int i = 0; i < BATCH; i++)
			check(is_stamped(message(i), batch[i].msg_len, number++));
		eventfd_write(receipts, 1);
	}
}

static void open_sockets(void)
{
	receipts = eventfd(0, 0);
	for (reader = 0; reader < READERS; reader++) {
		socket_pair(sockets[reader]);
		spawn(read_socket);
	}
}

static void write_sockets(long ops)
{
	struct mmsghdr *batch = socket_batch();

	for (; ops > 0; ops -= BATCH) {
		for (int i = 0; i < BATCH; i++)
			stamp(message(i), written++);
		for (int i = 0; i < READERS; i++)
			check(sendmmsg(sockets[i][0], batch, BATCH, 0) == BATCH);
		await_receipts();
	}
}

static const struct contender writers[] = {
	{ "emstar", open_stream, write_stream },
	{ "seqpacket", open_sockets, write_sockets },
	{},
};

const struct race stream_races[] = {
	{ "stream", 64, 16L * BATCH, CLOCK_MONOTONIC, writers },
	{ "stream", 4096, 4L * BATCH, CLOCK_MONOTONIC, writers },
	{ "stream", 65536, BATCH, CLOCK_MONOTONIC, writers },
	{},
};
