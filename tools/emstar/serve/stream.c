// SPDX-License-Identifier: MIT
/* "emstar serve stream" appends each line of standard input to a stream. */

#include <sys/param.h>

#include <emstar/stream.h>

#include "../verbs.h"
#include "cli/output.h"
#include "lines.h"
#include "serve.h"
#include "typed.h"

/* The layout of the ring, as <emstar/stream.h> describes it */
#define RECORD_OVERHEAD 24
#define RECORD_ALIGN 8
#define RING_SIZE_MIN (RECORD_OVERHEAD + RECORD_ALIGN)
#define RING_SIZE_MAX (64 << 20)

struct stream_server {
	struct serve_common common;
	struct lines lines;
	struct typed_input typed;
	struct emstar_event *stream;
	size_t ring_size;
	bool passive;
	bool writable;
};

static const char *take_ring_size(const char *text, void *to)
{
	uint64_t size;

	if (!parse_size(text, RING_SIZE_MIN, RING_SIZE_MAX, &size))
		return "a number of bytes such as 4096 or 256k, from 32 to 64m";
	*(size_t *)to = size;
	return NULL;
}

/* The lines of one read go to the kernel together, at the end of the round. */
static void append(struct stream_server *server, const void *record, size_t len)
{
	int err = emstar_stream_append(server->stream, record, len, 0);

	if (err)
		fail_explained(EMSTAR_OPTS(explain, .name = server->common.name,
					   .action = EMSTAR_ACTION_PUBLISH, .error = err));
}

static void take_line(const char *line, size_t len, void *data)
{
	struct stream_server *server = data;
	struct typed_input *typed = &server->typed;

	if (!typed->schema) {
		append(server, line, len);
		return;
	}
	switch (typed_input_read(typed, &server->lines, line, len)) {
	case LINE_VALUE:
		append(server, emstar_buf_data(typed->value), emstar_buf_len(typed->value));
		break;
	case LINE_WRONG:
		emstar_stream_skip(server->stream, 1);
		break;
	case LINE_BLANK:
		break;
	}
}

static int on_write(struct emstar_event *stream, const struct emstar_msg *msg, void *data)
{
	return emstar_stream_append(stream, msg->data, msg->len, 0) ?: EMSTAR_RENEW;
}

static int create(void *data)
{
	struct stream_server *server = data;
	const struct serve_common *common = &server->common;
	const struct emstar_schema *schema = server->typed.schema;
	int err;

	err = emstar_stream_add(common->loop,
				EMSTAR_OPTS(stream, .name = common->name,
					    .write = server->writable ? on_write : NULL,
					    .max_size = common->max_size, .schema = schema,
					    .request_schema = server->writable ? schema : NULL,
					    .ring_size = server->ring_size, .mode = common->mode,
					    .dir_mode = common->dir_mode,
					    .flags = server->passive ? EMSTAR_DEV_PASSIVE : 0),
				&server->stream);
	if (err || lines_start(&server->lines, common->loop))
		return EXIT_FAILURE;
	/* Flush, so that the first lines can be read by the time the server reports it is ready. */
	emstar_stream_flush(server->stream);
	return EXIT_SUCCESS;
}

static size_t longest_line(size_t max_size, size_t ring_size)
{
	size_t fits = ring_size ? ring_size - ring_size % RECORD_ALIGN - RECORD_OVERHEAD : SIZE_MAX;

	if (max_size > fits)
		usage_error(&serve_stream_verb,
			    "a ring of %zu bytes holds no line longer than %zu; "
			    "raise --ring-size or lower --max-size",
			    ring_size, fits);
	return max_size ?: MIN(fits, MAX_SIZE_DEFAULT);
}

static int run_serve_stream(int argc, char **argv)
{
	struct stream_server server = {};
	const struct flag flags[] = {
		SERVE_FLAGS(&server.common),
		SCHEMA_FLAG(&server.typed),
		{ "ring-size", 'r', "SIZE", take_ring_size, &server.ring_size,
		  "how much to keep for readers, up to 64m (default: 256k)" },
		{ "passive", 'p', NULL, take_switch, &server.passive,
		  "readers do not depend on this process" },
		{ "writable", 'w', NULL, take_switch, &server.writable,
		  "what a client writes is appended as a record" },
		{},
	};
	int status;

	server.common.name = parse_args(&serve_stream_verb, flags, argc, argv).operands.word[0];
	if (!server.typed.path)
		server.common.max_size = longest_line(server.common.max_size, server.ring_size);
	server.lines = (struct lines){
		.name = server.common.name,
		.limit = server.common.max_size,
		.splits = true,
		.if_too_long = "it is split; raise --max-size",
		.take = take_line,
		.data = &server,
	};
	status = typed_input_start(&server.typed, &server.lines) ?:
			 serve(&server.common, create, &server);

	lines_release(&server.lines);
	typed_input_release(&server.typed);
	return status;
}

const struct verb serve_stream_verb = {
	.name = "serve stream",
	.operands = "[OPTION...] NAME",
	.summary = "Append each line of standard input",
	.details = "It never waits for a reader: the oldest lines make room. At the end of the\n"
		   "input the stream stays, until the server is signalled. With --schema, a line\n"
		   "that does not fit is reported, and readers count it as lost.\n",
	.min_operands = 1,
	.max_operands = 1,
	.run = run_serve_stream,
};
