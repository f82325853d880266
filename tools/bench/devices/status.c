// SPDX-License-Identifier: MIT
/* Reading a status, and publishing one. */

#include <fcntl.h>
#include <unistd.h>

#include "devices.h"

static struct emstar_server *server;
static struct emstar_client *client;
static int zero;

static void serve(void)
{
	stamp(message(0), 7);
	new_server(device_name, EMSTAR_STATUS);
	ready();
	pause();
}

static void open_reader(void)
{
	choose_name();
	spawn(serve);
	client = new_client(device_name, EMSTAR_STATUS);
}

static void get_values(long ops)
{
	const struct emstar_value *value;

	while (ops--)
		check(!emstar_client_get_value(client, &value) &&
		      is_stamped(value->data, (long)value->len, 7));
}

static void pread_values(long ops)
{
	int fd = emstar_client_get_fd(client);

	while (ops--)
		check(is_stamped(message(0), pread(fd, message(0), size, 0), 7));
}

static void open_zero(void)
{
	zero = open("/dev/zero", O_RDONLY);
	stamp(message(0), 7);
}

static void read_zero(long ops)
{
	while (ops--)
		check(is_stamped(message(0), read(zero, message(0), size), 0));
}

/* Each has read and polled once, and then lost interest. */
static void idle_readers(void)
{
	const struct emstar_value *value;

	for (long count = strtol(variant, NULL, 10); count--;) {
		client = new_client(device_name, EMSTAR_STATUS);
		check(!emstar_client_get_value(client, &value));
		check(!poll(&(struct pollfd){ emstar_client_get_fd(client), POLLIN }, 1, 0));
	}
	ready();
	pause();
}

static void open_publisher(void)
{
	choose_name();
	server = new_server(device_name, EMSTAR_STATUS);
	spawn(idle_readers);
}

static void publish(long ops)
{
	uint64_t last = emstar_server_get_info(server)->sequence + ops;

	while (ops--)
		check(!emstar_server_publish(server, message(0), size));
	check(emstar_server_get_info(server)->sequence == last);
}

/* The cost of reading a new value is that of this with the read, less that without. */
static void open_both(void)
{
	choose_name();
	check(!emstar_server_create(EMSTAR_OPTS(server, .name = device_name, .kind = EMSTAR_STATUS,
						.flags = EMSTAR_DEV_PASSIVE),
				    &server));
	client = new_client(device_name, EMSTAR_STATUS);
}

static void publish_and_get(long ops)
{
	const struct emstar_value *value;

	while (ops--) {
		stamp(message(0), ops);
		check(!emstar_server_publish(server, message(0), size));
		check(variant || (!emstar_client_get_value(client, &value) &&
				  is_stamped(value->data, (long)value->len, ops)));
	}
}

static const struct contender readers[] = {
	{ "emstar", open_reader, get_values },
	{ "emstar-pread", open_reader, pread_values },
	{ "emstar-new", open_both, publish_and_get, NULL, 64 },
	{ "publish-alone", open_both, publish_and_get, "alone", 64 },
	{ "/dev/zero", open_zero, read_zero },
	{ "CUSE", cuse_open, cuse_read },
	{},
};

static const struct contender publishers[] = {
	{ "emstar", open_publisher, publish, "1000" },
	{ "one-reader", open_publisher, publish, "1" },
	{},
};

/* A tick of the timer costs about 15,000 instructions, so a round must be short to avoid one. */
const struct race status_races[] = {
	{ "read", 64, 250, CLOCK_MONOTONIC, readers },
	{ "read", 4096, 500, CLOCK_MONOTONIC, readers },
	{ "read", 65536, 100, CLOCK_MONOTONIC, readers },
	{ "publish", 64, 2000, CLOCK_MONOTONIC, publishers },
	{},
};
