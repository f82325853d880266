// SPDX-License-Identifier: MIT

#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include <emstar/notify.h>

#include "../verbs.h"
#include "cli/json.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "cli/text.h"
#include "watch_set.h"

struct watching {
	struct watch_set set;
	struct words names;
	/* Output is flushed once in a round, not for each record. */
	struct emstar_event *flush;
	int64_t timeout;
	uint64_t count;
	uint64_t seen;
	bool time;
	bool json;
};

/* The round in which the count is reached may bring more. */
static bool has_enough(const struct watching *watching)
{
	return watching->count && watching->seen == watching->count;
}

static int on_flush(struct emstar_event *flush, void *data)
{
	return flush_output() ? quit(flush, EXIT_FAILURE) : EMSTAR_RENEW;
}

static void on_item(const struct item *item, void *data)
{
	struct watching *watching = data;

	if (has_enough(watching))
		return;
	if (watching->json)
		item_print_json(item);
	else
		item_print_lines(item, watching->time,
				 watching->names.count > 1 || watching->set.has_directory);
	emstar_notify_raise(watching->flush);
	watching->seen++;
	if (has_enough(watching))
		emstar_loop_quit(watching->set.loop, EXIT_SUCCESS);
}

static void on_loss(const char *name, uint64_t count, void *data)
{
	struct watching *watching = data;
	struct json_object *json;

	if (has_enough(watching))
		return;
	emstar_notify_raise(watching->flush);
	if (!watching->json) {
		flush_output();
		say("%s: lost %" PRIu64 " record%s; read faster, or give the stream a larger ring",
		    name, count, count == 1 ? "" : "s");
		return;
	}
	json = json_event(name, "lost");
	json_set_number(json, "count", count);
	print_json(json);
}

static void on_report(const struct emstar_report *report, void *data)
{
	struct watching *watching = data;
	struct json_object *json;

	if (has_enough(watching))
		return;
	emstar_notify_raise(watching->flush);
	if (!watching->json || report->news == EMSTAR_LINK_WAITING) {
		flush_output();
		say("%s", report->message);
		return;
	}
	json = json_event(report->name, report->info ? "up" : "gone");
	if (report->info) {
		json_set(json, "kind", json_name(emstar_dev_kind_name(report->info->kind)));
		json_set_number(json, "instance", report->info->instance);
		json_set_number(json, "pid", report->info->owner_pid);
	}
	json_set_number(json, "time_ns", emstar_now());
	print_json(json);
}

static void on_missed(const char *name, void *data)
{
	struct watching *watching = data;
	struct json_object *json;

	if (has_enough(watching))
		return;
	emstar_notify_raise(watching->flush);
	if (!watching->json) {
		flush_output();
		say("%s: missed a device that ended before it could be read", name);
		return;
	}
	json = json_event(name, "missed");
	json_set_number(json, "time_ns", emstar_now());
	print_json(json);
}

static int time_is_up(const struct watching *watching)
{
	const char *name = watching->names.count == 1 ? watching->names.word[0] : "the devices";

	if (!watching->seen)
		return fail("timed out after %s with no value from %s; start its server, "
			    "or see what there is with 'emstar ls'",
			    format_duration(watching->timeout).text, name);
	if (watching->count)
		return fail("timed out after %s with %" PRIu64 " of %" PRIu64
			    " values from %s; allow a longer --timeout",
			    format_duration(watching->timeout).text, watching->seen,
			    watching->count, name);
	return EXIT_SUCCESS;
}

/* Each device takes an fd, and a directory may have thousands. */
static void allow_all_fds(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int add_names(struct watching *watching)
{
	for (int i = 0; i < watching->names.count; i++) {
		if (!*watching->names.word[i])
			usage_error(&watch_verb, "the name of the device is empty");
		if (watch_set_add(&watching->set, watching->names.word[i]))
			return EXIT_FAILURE;
	}
	return watching->names.count ? EXIT_SUCCESS : watch_set_add(&watching->set, "");
}

static int watch(struct emstar_loop *loop, struct watching *watching)
{
	int err = emstar_notify_add(loop, EMSTAR_OPTS(notify, .handler = on_flush),
				    &watching->flush);
	int status;

	if (err)
		return fail("cannot start: %s", strerror(-err));
	allow_all_fds();
	watching->set.loop = loop;
	if (add_names(watching) || watch_reader(loop))
		return EXIT_FAILURE;
	status = run_loop(loop, watching->timeout);
	return status == TIMED_OUT ? time_is_up(watching) : status;
}

static int run_watch(int argc, char **argv)
{
	struct watching watching = {
		.set = {
			.backlog = EMSTAR_BACKLOG_ALL,
			.on_item = on_item,
			.on_loss = on_loss,
			.on_report = on_report,
			.on_missed = on_missed,
			.data = &watching,
		},
		.timeout = EMSTAR_FOREVER,
	};
	const struct flag flags[] = {
		{ "count", 'n', "N", take_count, &watching.count, "end after N values or records" },
		{ "timeout", 't', "TIME", take_duration, &watching.timeout,
		  "end after this long; fail if N values, or one, have not come" },
		{ "last", 'l', "N", take_backlog, &watching.set.backlog,
		  "start with the last N records of a stream (default: all)" },
		{ "binary", 'b', NULL, take_switch, &watching.set.binary,
		  "print the binary views of statuses, in hex" },
		{ "time", 'T', NULL, take_switch, &watching.time,
		  "begin each line with the time of its value or record" },
		{ "json", 'j', NULL, take_switch, &watching.json,
		  "print JSON lines: values, records, losses, comings and goings" },
		{},
	};
	struct emstar_loop *loop;
	int status;

	watching.names = parse_args(&watch_verb, flags, argc, argv).operands;
	loop = new_loop();
	status = loop ? watch(loop, &watching) : EXIT_FAILURE;
	watch_set_release(&watching.set);
	emstar_loop_free(loop);
	return status;
}

const struct verb watch_verb = {
	.name = "watch",
	.operands = "[OPTION...] [NAME...]",
	.summary = "Print values and records as they come",
	.details = "A NAME is a status, a stream, or a directory with all that is below it; with\n"
		   "none, everything is watched. It waits for devices, and goes on when their\n"
		   "servers restart. Changes of a status that come faster than they are read are\n"
		   "skipped, but never the last. Lost records are counted.\n",
	.most = ANY_NUMBER,
	.run = run_watch,
};
