// SPDX-License-Identifier: MIT
/*
 * Opening and closing a device at the head of a chain of processes, each of which serves ten devices
 * and is connected to all ten of the next. An opener that serves a device makes the kernel search the
 * whole chain. The size is the number of processes, so each size is a race of its own.
 */

#include <stdio.h>
#include <unistd.h>

#include "devices.h"

#define DEVICES 10

static long place;
static char target[64];

static void name_device(long process, int device)
{
	snprintf(target, sizeof(target), "%s/%ld-%d", device_name, process, device);
}

static void add_device(const char *name)
{
	struct emstar_server *server;

	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = EMSTAR_STATUS),
				    &server));
}

static void stand_in_chain(void)
{
	for (int i = 0; i < (size > 1 ? DEVICES : 1); i++) {
		name_device(place, i);
		add_device(target);
		name_device(place - 1, i);
		if (place)
			new_client(target, EMSTAR_STATUS);
	}
	ready();
	pause();
}

static void open_chain(void)
{
	choose_name();
	for (place = 0; place < size; place++)
		spawn(stand_in_chain);
	name_device(size, 0);
	if (variant)
		add_device(target);
	name_device(size - 1, 0);
}

static void open_and_close(long ops)
{
	while (ops--)
		emstar_client_close(new_client(target, EMSTAR_STATUS));
}

static const struct contender client[] = { { "emstar", open_chain, open_and_close }, {} };
static const struct contender server[] = { { "emstar", open_chain, open_and_close, "serves" }, {} };

const struct race open_races[] = {
	{ "open", 1, 200, CLOCK_MONOTONIC, client },
	{ "open", 1000, 200, CLOCK_MONOTONIC, client },
	{ "open-serving", 100, 50, CLOCK_MONOTONIC, server },
	{ "open-serving", 1000, 50, CLOCK_MONOTONIC, server },
	{},
};
