// SPDX-License-Identifier: MIT
/* The peer: a method call with sd-bus, through a dbus-daemon of our own that allows everything. */

#include <stdio.h>
#include <sys/mman.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "devices.h"

#define NAME "bench.Echo"

static sd_bus *bus;
static int announcement[2];
static char address[256];

static void run_daemon(void)
{
	int file = memfd_create("configuration", 0);
	char option[64];

	dprintf(file,
		"<busconfig><listen>unix:abstract=%s</listen><policy context='default'>"
		"<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/>"
		"</policy></busconfig>",
		device_name);
	snprintf(option, sizeof(option), "--config-file=/proc/self/fd/%d", file);
	dup2(announcement[1], STDOUT_FILENO);
	ready();
	execlp("dbus-daemon", "dbus-daemon", "--nofork", "--print-address", option, NULL);
}

static void join_bus(void)
{
	check(sd_bus_new(&bus) >= 0 && sd_bus_set_address(bus, address) >= 0 &&
	      sd_bus_set_bus_client(bus, true) >= 0 && sd_bus_set_trusted(bus, true) >= 0 &&
	      sd_bus_start(bus) >= 0);
}

static int echo(sd_bus_message *request, void *data, sd_bus_error *error)
{
	sd_bus_message *reply;
	const void *bytes;
	size_t len;

	check(sd_bus_message_read_array(request, 'y', &bytes, &len) >= 0 &&
	      sd_bus_message_new_method_return(request, &reply) >= 0 &&
	      sd_bus_message_append_array(reply, 'y', bytes, len) >= 0 &&
	      sd_bus_send(NULL, reply, NULL) >= 0);
	sd_bus_message_unref(reply);
	return 1;
}

static void serve(void)
{
	int busy;

	join_bus();
	check(sd_bus_add_object(bus, NULL, "/", echo, NULL) >= 0 &&
	      sd_bus_request_name(bus, NAME, 0) >= 0);
	ready();
	while ((busy = sd_bus_process(bus, NULL)) >= 0)
		if (!busy)
			sd_bus_wait(bus, UINT64_MAX);
}

void dbus_open(void)
{
	choose_name();
	check(!pipe(announcement));
	spawn(run_daemon);
	close(announcement[1]);
	check(read(announcement[0], address, sizeof(address) - 1) > 0);
	address[strcspn(address, "\n")] = '\0';
	spawn(serve);
	join_bus();
}

void dbus_call(long ops)
{
	sd_bus_message *request, *reply;
	const void *bytes;
	size_t len;

	while (ops--) {
		stamp(message(0), ops);
		check(sd_bus_message_new_method_call(bus, &request, NAME, "/", NAME, "Echo") >= 0 &&
		      sd_bus_message_append_array(request, 'y', message(0), size) >= 0 &&
		      sd_bus_call(bus, request, 0, NULL, &reply) >= 0 &&
		      sd_bus_message_read_array(reply, 'y', &bytes, &len) >= 0 &&
		      is_stamped(bytes, (long)len, ops));
		sd_bus_message_unref(request);
		sd_bus_message_unref(reply);
	}
}
