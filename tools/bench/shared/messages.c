// SPDX-License-Identifier: MIT
/* Large messages. Each race does the same steps with either transport. */

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared.h"

#define READERS 8

static const struct transport *transport;
static long sent;
/* Two eventfds, with which processes that have been started take turns to connect */
static int offered, subscribed;
static atomic_long *receipts;

static void start(void)
{
	transport = variant ? &iceoryx_transport : &frames_transport;
	transport->start();
	offered = eventfd(0, EFD_SEMAPHORE);
	subscribed = eventfd(0, EFD_SEMAPHORE);
}

static void post(int semaphore, int count)
{
	check(!eventfd_write(semaphore, count));
}

static void await(int semaphore, int count)
{
	eventfd_t one;

	while (count--)
		check(!eventfd_read(semaphore, &one));
}

static void offer_to(int readers)
{
	transport->offer("out");
	post(offered, readers);
	await(subscribed, readers);
}

static void subscribe_when_offered(void)
{
	ready();
	await(offered, 1);
	transport->subscribe("out", true);
}

static void echo(void)
{
	subscribe_when_offered();
	transport->offer("back");
	post(subscribed, 1);
	for (long number = 0;; number++) {
		transport->receive(number, true);
		transport->send(number);
	}
}

static void open_round_trip(void)
{
	start();
	spawn(echo);
	offer_to(1);
	transport->subscribe("back", true);
}

static void go_and_return(long ops)
{
	for (; ops--; sent++) {
		transport->send(sent);
		transport->receive(sent, true);
	}
}

static void open_alone(void)
{
	start();
	transport->offer("out");
	transport->subscribe("out", false);
}

static void publish_and_take(long ops)
{
	for (; ops--; sent++) {
		transport->send(sent);
		transport->receive(sent, false);
	}
}

/* The last to have each message wakes the publisher. */
static void read_all(void)
{
	subscribe_when_offered();
	post(subscribed, 1);
	for (long number = 0;; number++) {
		transport->receive(number, true);
		if (++*receipts % READERS == 0)
			post(subscribed, 1);
	}
}

static void open_readers(void)
{
	start();
	receipts = mmap(NULL, sizeof(*receipts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	check(receipts != MAP_FAILED);
	for (int i = 0; i < READERS; i++)
		spawn(read_all);
	offer_to(READERS);
}

static void send_to_all(long ops)
{
	for (; ops--; sent++) {
		transport->send(sent);
		await(subscribed, 1);
	}
}

#define BOTH(open, run)                                                    \
	(const struct contender[])                                         \
	{                                                                  \
		{ "emstar", open, run }, { "iceoryx", open, run, "peer" }, \
		{                                                          \
		}                                                          \
	}

const struct race message_races[] = {
	{ "frame-trip", 4096, 1000, CLOCK_MONOTONIC, BOTH(open_round_trip, go_and_return) },
	{ "frame-trip", 25000000, 1000, CLOCK_MONOTONIC, BOTH(open_round_trip, go_and_return) },
	{ "frame-alone", 4096, 2000, CLOCK_MONOTONIC, BOTH(open_alone, publish_and_take) },
	{ "frame-readers", 6220800, 300, CLOCK_MONOTONIC, BOTH(open_readers, send_to_all) },
	{},
};
