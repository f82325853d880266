// SPDX-License-Identifier: MIT
/* usage: workload ROLE DEVICE [OPTION=NUMBER]... It runs until SIGTERM. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <emstar/signal.h>
#include <emstar/timer.h>

#include "workload.h"

/* 2030-01-01, when a seeded simulation begins */
#define EPOCH 1893456000

static const struct role {
	const char *name;
	void (*start)(void);
	void (*finish)(void);
} roles[] = {
	{ "stream", stream_start, NULL },
	{ "status", status_start, NULL },
	{ "follow", follow_start, follow_finish },
	{ "watch", watch_start, NULL },
	{ "answer", answer_start, NULL },
	{ "call", call_start, NULL },
	{},
};

struct options options = { .first = 1, .burst = 1, .size = 40, .interval = EMSTAR_SEC(1) };
struct emstar_loop *loop;

static struct emstar_event *ticker;
static void (*make_one)(uint64_t number);
static uint64_t made;
static bool is_done;

double shared_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double)(now.tv_sec - EPOCH) + (double)now.tv_nsec / 1e9;
}

void note(const char *format, ...)
{
	va_list args;

	printf("%.6f ", shared_time());
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void must(int err, const char *what)
{
	if (err >= 0)
		return;
	fprintf(stderr, "workload: %s: %s\n", what, strerror(-err));
	exit(EXIT_FAILURE);
}

static int on_tick(struct emstar_event *timer, void *data)
{
	for (uint64_t i = 0; i < options.burst; i++) {
		make_one(options.first + made);
		if (++made == options.count)
			return EMSTAR_DONE;
	}
	if (options.is_aligned)
		emstar_timer_reset(timer,
				   options.interval -
					   EMSTAR_SEC(shared_time() + 0.001) % options.interval +
					   EMSTAR_MS(1));
	return EMSTAR_RENEW;
}

void repeat(void (*make)(uint64_t number))
{
	make_one = make;
	must(emstar_timer_add(loop,
			      EMSTAR_OPTS(timer, .interval = options.interval, .at = emstar_now(),
					  .handler = on_tick, .flags = EMSTAR_TIMER_CATCH_UP),
			      &ticker),
	     "a timer");
}

static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	emstar_event_destroy(ticker);
	is_done |= info->ssi_signo == SIGTERM;
	return EMSTAR_RENEW;
}

static void handle_signal(int signo)
{
	must(emstar_signal_add(loop, EMSTAR_OPTS(signal, .signo = signo, .handler = on_signal),
			       NULL),
	     "a signal");
}

static void read_option(char *text)
{
	const char *name = strsep(&text, "=");
	double value = text ? strtod(text, NULL) : 0;

	if (!strcmp(name, "first"))
		options.first = (uint64_t)value;
	else if (!strcmp(name, "count"))
		options.count = (uint64_t)value;
	else if (!strcmp(name, "burst"))
		options.burst = (uint64_t)value;
	else if (!strcmp(name, "size"))
		options.size = (uint64_t)value;
	else if (!strcmp(name, "ring"))
		options.ring = (uint64_t)value;
	else if (!strcmp(name, "interval"))
		options.interval = EMSTAR_SEC(value);
	else if (!strcmp(name, "timeout"))
		options.timeout = EMSTAR_SEC(value);
	else if (!strcmp(name, "aligned"))
		options.is_aligned = value > 0;
	else
		must(-EINVAL, name);
}

int main(int argc, char **argv)
{
	const struct role *role = roles;

	while (role->name && (argc < 3 || strcmp(role->name, argv[1]) != 0))
		role++;
	if (!role->name) {
		fprintf(stderr, "usage: workload ROLE DEVICE [OPTION=NUMBER]...\n");
		return 2;
	}
	options.name = argv[2];
	for (int i = 3; i < argc; i++)
		read_option(argv[i]);

	must(emstar_loop_new(NULL, &loop), "a loop");
	handle_signal(SIGTERM);
	handle_signal(SIGUSR1);
	role->start();
	while (!is_done) {
		fflush(stdout);
		must(emstar_loop_run_once(loop, EMSTAR_FOREVER), "the loop");
	}
	if (role->finish)
		role->finish();
	return EXIT_SUCCESS;
}
