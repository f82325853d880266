// SPDX-License-Identifier: MIT
/* "emstar get" prints the value of a status, the last records of a stream, or the newest frame. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/item.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/text.h"
#include "connect.h"
#include "verbs.h"

struct get_options {
	uint64_t last;
	int64_t timeout;
	bool binary;
	bool time;
	bool json;
};

static void print_item(const struct get_options *options, const struct item *item)
{
	bool is_binary = *item->type || item->schema;

	if (options->json)
		print_json(item_to_json(item));
	else if (options->time || (is_binary && (!options->binary || isatty(STDOUT_FILENO))))
		item_print_lines(item, options->time, false);
	else
		fwrite(item->value.data, 1, item->value.len, stdout);
}

static int get_value(const struct get_options *options, struct emstar_client *client,
		     const char *name)
{
	const struct emstar_value *value;
	int err = options->binary ? emstar_client_select(client, "") : 0;
	struct item item;

	if (err)
		return fail_explained(EMSTAR_OPTS(explain, .name = name,
						  .action = EMSTAR_ACTION_OPEN, .error = err));
	err = emstar_client_get_value(client, &value);
	if (err)
		return fail_to_read(name, err);
	item = item_of_value(name, emstar_client_get_info(client), options->binary, value);
	print_item(options, &item);
	return EXIT_SUCCESS;
}

/* Stops at the record that was newest at the start, however fast new ones are appended. */
static int get_records(const struct get_options *options, struct emstar_client *client,
		       const char *name)
{
	int err = emstar_client_seek(client, options->last);
	const struct emstar_dev_info *info = emstar_client_get_info(client);
	const struct emstar_record *record;

	for (uint64_t left = options->last; left && !err; left--) {
		struct item item;

		err = emstar_client_next_record(client, &record);
		if (err)
			break;
		if (record->lost && left != options->last)
			say("%s: lost %" PRIu64 " records", name, record->lost);
		item = item_of_record(name, info, options->binary, record);
		print_item(options, &item);
		if (record->sequence >= info->sequence)
			break;
	}
	return err && err != -EAGAIN ? fail_to_read(name, err) : EXIT_SUCCESS;
}

/* The wait goes on after the process has been stopped and continued. */
static int wait_for_frame(struct emstar_client *client, int64_t timeout,
			  const struct emstar_frame **frame)
{
	int64_t start = emstar_now();
	int err = emstar_client_wait_frame(client, timeout, frame);

	while (err == -EINTR)
		err = emstar_client_wait_frame(client, MAX(timeout - (emstar_now() - start), 0),
					       frame);
	return err;
}

static int fail_no_frame(const char *name, int64_t timeout)
{
	if (!timeout)
		return fail("cannot read %s: it has no frame yet; wait for one with --timeout TIME",
			    name);
	return fail("timed out after %s with no frame from %s; see whether its server is stuck, "
		    "or allow a longer --timeout",
		    format_duration(timeout).text, name);
}

static int get_frame(const struct get_options *options, struct emstar_client *client,
		     const char *name)
{
	bool wants_bytes = options->binary && !options->json && !options->time;
	const struct emstar_frame *frame;
	struct item item;
	int err;

	if (wants_bytes && isatty(STDOUT_FILENO))
		return fail("cannot print %s: a frame's bytes are not for a terminal; send them to "
			    "a file or a pipe, or leave out --binary to see the header",
			    name);
	err = wait_for_frame(client, options->timeout, &frame);
	if (err)
		return err == -ETIME ? fail_no_frame(name, options->timeout) :
				       fail_to_read(name, err);

	item = item_of_frame(name, emstar_client_get_info(client), options->binary, frame, 0);
	if (wants_bytes)
		fwrite(frame->data, 1, frame->len, stdout);
	else if (options->json)
		print_json(item_to_json(&item));
	else
		item_print_lines(&item, options->time, false);
	return EXIT_SUCCESS;
}

static int get_any(const struct get_options *options, struct emstar_client *client,
		   const char *name)
{
	switch (emstar_client_get_info(client)->kind) {
	case EMSTAR_REQUEST:
		return fail_no_value(name);
	case EMSTAR_STREAM:
		return get_records(options, client, name);
	case EMSTAR_FRAMES:
		return get_frame(options, client, name);
	default:
		return get_value(options, client, name);
	}
}

static int get(const struct get_options *options, const char *name)
{
	struct emstar_client *client = connect_to(name, EMSTAR_ACCESS_READ);
	int status = client ? get_any(options, client, name) : EXIT_FAILURE;

	emstar_client_close(client);
	return status ?: flush_output();
}

static int run_get(int argc, char **argv)
{
	struct get_options options = { .last = 1 };
	const struct flag flags[] = {
		{ "last", 'l', "N", take_backlog, &options.last,
		  "print the last N records of a stream, or 'all' (default: 1)" },
		{ "binary", 'b', NULL, take_switch, &options.binary,
		  "print a status's binary view, typed records or a frame as bytes" },
		{ "timeout", 't', "TIME", take_duration, &options.timeout,
		  "wait this long for a device's first frame (default: 0)" },
		{ "time", 'T', NULL, take_switch, &options.time,
		  "begin each line with the time of its value, record or frame" },
		{ "json", 'j', NULL, take_switch, &options.json,
		  "print a line of JSON for each value, record or frame" },
		{},
	};
	struct words names = parse_args(&get_verb, flags, argc, argv).operands;
	int status = EXIT_SUCCESS;

	for (int i = 0; i < names.count; i++)
		status = get(&options, names.word[i]) ?: status;
	return status;
}

const struct verb get_verb = {
	.name = "get",
	.operands = "[OPTION...] NAME...",
	.summary = "Print a status's value, a stream's last record, or the newest frame",
	.details =
		"It does not wait: the kernel has the value, even if the server is stopped.\n"
		"A device with a schema shows its fields. A frame shows its number, length, age\n"
		"and header; 'emstar get --binary NAME >FILE' saves its bytes.\n",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_get,
};
