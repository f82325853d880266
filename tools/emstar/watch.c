// SPDX-License-Identifier: MIT

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/watch.h>

#include "events.h"
#include "output.h"
#include "text.h"
#include "verbs.h"

struct watching {
	const char *name;
	int64_t timeout;
	uint64_t count;
	uint64_t seen;
	bool json;
	bool down;
};

static void print_value(const struct emstar_value *value)
{
	const char *text = value->data;

	fwrite(text, 1, value->len, stdout);
	if (!value->len || text[value->len - 1] != '\n')
		putchar('\n');
}

static int on_value(struct emstar_event *watch, const struct emstar_value *value, void *data)
{
	struct watching *watching = data;

	if (watching->json)
		print_value_json(watching->name, value);
	else
		print_value(value);
	if (flush_output())
		return quit(watch, EXIT_FAILURE);
	return ++watching->seen == watching->count ? quit(watch, EXIT_SUCCESS) : EMSTAR_RENEW;
}

static int on_report(struct emstar_event *watch, const struct emstar_report *report, void *data)
{
	struct watching *watching = data;

	return tell_report(watch, report, &watching->down);
}

static int time_is_up(const struct watching *watching)
{
	if (!watching->seen)
		return fail("timed out after %s with no value from %s; start its server, "
			    "or see what there is with 'emstar ls'",
			    format_duration(watching->timeout).text, watching->name);
	if (watching->count)
		return fail("timed out after %s with %" PRIu64 " of %" PRIu64
			    " values from %s; allow a longer --timeout",
			    format_duration(watching->timeout).text, watching->seen,
			    watching->count, watching->name);
	return EXIT_SUCCESS;
}

static int watch(struct emstar_loop *loop, struct watching *watching)
{
	int err, status;

	err = emstar_watch_add(loop,
			       EMSTAR_OPTS(watch, .name = watching->name, .handler = on_value,
					   .report = on_report, .data = watching),
			       NULL);
	if (check_client(watching->name, err) || watch_reader(loop))
		return EXIT_FAILURE;
	status = run_loop(loop, watching->timeout);
	return status == TIMED_OUT ? time_is_up(watching) : status;
}

static int run_watch(int argc, char **argv)
{
	struct watching watching = { .timeout = EMSTAR_FOREVER };
	const struct flag flags[] = {
		{ "count", 'n', "N", take_count, &watching.count, "end after N values" },
		{ "timeout", 't', "TIME", take_duration, &watching.timeout,
		  "end after this long; fail if N values, or one, have not come" },
		{ "json", 'j', NULL, take_switch, &watching.json,
		  "print a line of JSON for each value" },
		{},
	};
	struct emstar_loop *loop;
	int status;

	watching.name = parse_args(&watch_verb, flags, argc, argv).operands.word[0];
	loop = new_loop();
	status = loop ? watch(loop, &watching) : EXIT_FAILURE;
	emstar_loop_free(loop);
	return status;
}

const struct verb watch_verb = {
	.name = "watch",
	.operands = "[OPTION...] NAME",
	.summary = "Print the value of a status, and then each new one",
	.details = "It waits for the device, and goes on when its server restarts. Changes that\n"
		   "come faster than they are read are skipped, but never the last.\n",
	.least = 1,
	.most = 1,
	.run = run_watch,
};
