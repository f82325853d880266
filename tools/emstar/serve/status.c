// SPDX-License-Identifier: MIT
/* "emstar serve status" publishes each line of standard input as the value of a status. */

#include <errno.h>
#include <string.h>

#include <emstar/status.h>

#include "../verbs.h"
#include "cli/alloc.h"
#include "lines.h"
#include "serve.h"
#include "typed.h"

struct status_server {
	struct serve_common common;
	struct lines lines;
	struct typed_input typed;
	struct emstar_event *status;
	char *value;
	size_t len;
	bool passive;
	bool writable;
};

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct status_server *server = data;

	emstar_buf_append(buf, server->value, server->len);
}

static void publish(struct status_server *server, const void *value, size_t len)
{
	memcpy(server->value, value, len);
	server->len = len;
	/*
	 * On failure, retry after the round. If that fails too, the library logs the cause and
	 * empties the value.
	 */
	if (emstar_status_publish(server->status))
		emstar_status_notify(server->status);
}

/* After a wrong line the old value stays, and goes on ageing. */
static void take_line(const char *line, size_t len, void *data)
{
	struct status_server *server = data;
	struct typed_input *typed = &server->typed;

	if (!typed->schema)
		publish(server, line, len);
	else if (typed_input_read(typed, &server->lines, line, len) == LINE_VALUE)
		publish(server, emstar_buf_data(typed->value), emstar_buf_len(typed->value));
}

/* As with an input line, the value ends in one newline, even if the write had CRLF or none. */
static int on_write(struct emstar_event *status, const struct emstar_msg *msg, void *data)
{
	struct status_server *server = data;
	const char *text = msg->data;
	size_t len = msg->len;

	if (server->typed.schema) {
		memcpy(server->value, text, len);
		server->len = len;
		return EMSTAR_RENEW;
	}
	if (len && text[len - 1] == '\n')
		len--;
	if (len && text[len - 1] == '\r')
		len--;
	if (len >= server->common.max_size)
		return -EMSGSIZE;
	memcpy(server->value, text, len);
	server->value[len] = '\n';
	server->len = len + 1;
	return EMSTAR_RENEW;
}

static int create(void *data)
{
	struct status_server *server = data;
	const struct serve_common *common = &server->common;
	const struct emstar_schema *schema = server->typed.schema;
	int err;

	/* The input comes first, so that the device appears with a value if there is one. */
	if (lines_start(&server->lines, common->loop))
		return EXIT_FAILURE;
	err = emstar_status_add(common->loop,
				EMSTAR_OPTS(status, .name = common->name,
					    .print = schema ? NULL : print,
					    .pack = schema ? print : NULL, .schema = schema,
					    .request_schema = server->writable ? schema : NULL,
					    .write = server->writable ? on_write : NULL,
					    .data = server, .max_size = common->max_size,
					    .mode = common->mode, .dir_mode = common->dir_mode,
					    .flags = server->passive ? EMSTAR_DEV_PASSIVE : 0),
				&server->status);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_serve_status(int argc, char **argv)
{
	struct status_server server = {};
	const struct flag flags[] = {
		SERVE_FLAGS(&server.common),
		SCHEMA_FLAG(&server.typed),
		{ "passive", 'p', NULL, take_switch, &server.passive,
		  "readers do not depend on this process" },
		{ "writable", 'w', NULL, take_switch, &server.writable,
		  "what a client writes becomes the value" },
		{},
	};
	int status;

	server.common.name = parse_args(&serve_status_verb, flags, argc, argv).operands.word[0];
	if (!server.typed.path && !server.common.max_size)
		server.common.max_size = MAX_SIZE_DEFAULT;
	server.lines = (struct lines){
		.name = server.common.name,
		.limit = server.common.max_size,
		.if_too_long = "the value is empty; raise --max-size",
		.take = take_line,
		.data = &server,
	};
	status = typed_input_start(&server.typed, &server.lines);
	if (!status) {
		server.value = must(malloc(server.typed.schema ? server.typed.schema->size :
								 server.common.max_size));
		status = serve(&server.common, create, &server);
	}

	lines_release(&server.lines);
	typed_input_release(&server.typed);
	free(server.value);
	return status;
}

const struct verb serve_status_verb = {
	.name = "serve status",
	.operands = "[OPTION...] NAME",
	.summary = "Publish each line of standard input",
	.details =
		"The value is empty until the first line. At the end of the input the last line\n"
		"stays, until the server is signalled. With --schema, a line that does not fit\n"
		"is reported and skipped.\n",
	.min_operands = 1,
	.max_operands = 1,
	.run = run_serve_status,
};
