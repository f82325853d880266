// SPDX-License-Identifier: MIT
/* The input is a request to a command device. */
#include <emstar/command.h>

#include "fuzz.h"

#define PARAM(key, kind, ...)                                          \
	{                                                              \
		.name = #key, .type = EMSTAR_PARAM_##kind, __VA_ARGS__ \
	}

static const struct emstar_param boost[] = {
	PARAM(minutes, INTEGER, .flags = EMSTAR_PARAM_REQUIRED, .min = "1", .max = "600"),
	PARAM(reason, STRING, .max = "40"),
	PARAM(mode, CHOICE, .choices = "off|eco|full power", .initial = "eco"),
	{},
};

static const struct emstar_param move[] = {
	PARAM(name, STRING, .flags = EMSTAR_PARAM_POSITIONAL | EMSTAR_PARAM_REQUIRED),
	PARAM(to, REAL, .flags = EMSTAR_PARAM_POSITIONAL, .initial = "0.5"),
	PARAM(fast, BOOLEAN, .flags = EMSTAR_PARAM_POSITIONAL),
	{},
};

static int never_called(struct emstar_event *event, const struct emstar_args *args,
			struct emstar_buf *reply, void *data)
{
	abort();
}

static const struct emstar_command table[] = {
	{ .name = "boost", .handler = never_called, .params = boost },
	{ .name = "move", .handler = never_called, .params = move },
	{ .name = "stop", .handler = never_called },
	{},
};

static void print_args(struct emstar_buf *line, const struct emstar_args *args)
{
	const struct emstar_param *param = args->command->params;

	emstar_buf_puts(line, args->command->name);
	for (const struct emstar_scalar *value = args->values; param && param->name;
	     param++, value++) {
		REQUIRE(value->given || !(param->flags & EMSTAR_PARAM_REQUIRED));
		REQUIRE(value->given || !strcmp(value->text, param->initial ?: ""));
		REQUIRE(!param->min || value->integer >= strtol(param->min, NULL, 10));
		REQUIRE(!param->max || value->integer <= strtol(param->max, NULL, 10));
		if (!value->given)
			continue;
		emstar_buf_printf(line, " %s=\"", param->name);
		for (const char *at = value->text; *at; at++)
			emstar_buf_printf(line, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
		emstar_buf_puts(line, "\"");
	}
}

/* Returns the command in one spelling, with @is_command set; or else the reply. */
static struct emstar_text parse(struct emstar_text text, bool *is_command)
{
	static struct emstar_commands *commands;
	struct emstar_buf *reply = fuzz_buf();
	const struct emstar_args *args;
	int err;

	/* One parser takes them all, as in a server, so that what a request leaves behind shows. */
	REQUIRE(commands || !emstar_commands_new(table, &commands));
	err = emstar_commands_parse(commands, text.data, text.len, reply, &args);
	*is_command = args;
	if (args) {
		REQUIRE(!err && !emstar_buf_len(reply));
		print_args(reply, args);
	} else if (err) {
		REQUIRE(err == -EINVAL || err == -ERANGE);
		REQUIRE(emstar_buf_len(reply) > 1 &&
			strrchr(emstar_buf_data(reply), 0)[-1] == '\n');
	} else {
		REQUIRE(!strcmp(emstar_buf_data(reply), emstar_commands_get_usage(commands)));
	}
	return fuzz_text(reply);
}

void fuzz(struct emstar_text input)
{
	bool is_command;
	struct emstar_text result = parse(input, &is_command);

	if (is_command)
		REQUIRE(fuzz_same(result, parse(result, &is_command)));
	REQUIRE(fuzz_same(result,
			  parse(fuzz_surround(BYTE_ORDER_MARK "\t", input, " \r\n"), &is_command)));
}
