// SPDX-License-Identifier: MIT
/* Timers and fds, in each event library. */

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "library.h"

#define SPREAD EMSTAR_MS(4)
#define ACTIVE 100

int64_t *delays;
int *shuffle;
long fired;

static const struct loop_ops *loop;
static int (*pairs)[2];
static long hops;

static void open_loop(void)
{
	static const struct loop_ops *const peers[] = { &libev_ops,    &libuv_ops, &glib_ops,
							&sd_event_ops, &epoll_ops, NULL };

	loop = &ours_ops;
	for (int i = 0; peers[i]; i++)
		if (!strcmp(peers[i]->name, variant))
			loop = peers[i];
	loop->open();
}

/* Every contender gets the same numbers. */
static void open_timers(void)
{
	unsigned short seed[3] = { 1, 2, 3 };

	delays = new_items(sizeof(*delays));
	shuffle = new_items(sizeof(*shuffle));
	for (int i = 0; i < size; i++) {
		long other = nrand48(seed) % (i + 1);

		delays[i] = (int64_t)(erand48(seed) * SPREAD);
		shuffle[i] = shuffle[other];
		shuffle[other] = i;
	}
	open_loop();
	loop->make_timers();
}

/* First they are near, to see that cancelling works. */
static void open_far_timers(void)
{
	open_timers();
	loop->arm();
	loop->cancel();
	usleep(2 * SPREAD / 1000);
	loop->turn(false);
	check(!fired);
	for (int i = 0; i < size; i++)
		delays[i] = EMSTAR_SEC(100) + delays[i] * (EMSTAR_SEC(100) / SPREAD);
}

/* The rounds bring in whatever a loop has put off. */
static void arm_and_cancel(long ops)
{
	for (; ops > 0; ops -= size) {
		loop->arm();
		loop->turn(false);
		loop->cancel();
		loop->turn(false);
	}
}

/* The sleep costs no CPU time, and spares every loop its wake-ups. */
static void arm_and_fire(long ops)
{
	for (; ops > 0; ops -= size) {
		fired = 0;
		loop->arm();
		usleep((SPREAD + EMSTAR_MS(1)) / 1000);
		while (fired < size)
			loop->turn(true);
		check(fired == size);
	}
}

void hop(long index)
{
	char token;

	check(read(pairs[index][0], &token, 1) == 1);
	check(write(pairs[(index + 1) % size][1], &token, 1) == 1);
	hops++;
}

static void open_pairs(void)
{
	pairs = new_items(sizeof(*pairs));
	open_loop();
	for (long i = 0; i < size; i++) {
		check(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs[i]));
		loop->watch(pairs[i][0], i);
		if (i % (size / ACTIVE) == 0)
			check(write(pairs[i][1], "", 1) == 1);
	}
}

static void pass_tokens(long ops)
{
	for (hops = 0; hops < ops;)
		loop->turn(true);
	check(hops < ops + ACTIVE);
}

/* clang-format off */
#define EACH_LIBRARY(open, run) \
	{ "emstar", open, run, "epoll" }, \
	{ "emstar-io_uring", open, run, "io_uring" }, \
	{ "libev", open, run, "libev" }, \
	{ "libuv", open, run, "libuv" }, \
	{ "GLib", open, run, "GLib" }, \
	{ "sd-event", open, run, "sd-event" }
/* clang-format on */

static const struct contender cancelling[] = { EACH_LIBRARY(open_far_timers, arm_and_cancel), {} };
static const struct contender firing[] = { EACH_LIBRARY(open_timers, arm_and_fire), {} };

static const struct contender hopping[] = {
	EACH_LIBRARY(open_pairs, pass_tokens),
	{ "epoll", open_pairs, pass_tokens, "bare" },
	{},
};

const struct race loop_races[] = {
	{ "timer-cancel", 1000, 20000, CLOCK_PROCESS_CPUTIME_ID, cancelling },
	{ "timer-cancel", 100000, 100000, CLOCK_PROCESS_CPUTIME_ID, cancelling },
	{ "timer-fire", 1000, 4000, CLOCK_PROCESS_CPUTIME_ID, firing },
	{ "timer-fire", 100000, 100000, CLOCK_PROCESS_CPUTIME_ID, firing },
	{ "hop", 1000, 10000, CLOCK_PROCESS_CPUTIME_ID, hopping },
	{},
};
