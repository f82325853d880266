// SPDX-License-Identifier: MIT
#include "pattern/describe.h"
#include "pattern/param.h"

static void add_text(struct emstar_buf *buf, const char *key, const char *text)
{
	if (!text)
		return;
	emstar_buf_printf(buf, ",\"%s\":", key);
	emstar_text_json(buf, emstar_text_of(text));
}

static void add_flag(struct emstar_buf *buf, const char *key, bool truth)
{
	emstar_buf_printf(buf, ",\"%s\":%s", key, truth ? "true" : "false");
}

/* Adds the value in @text, which has been checked, as JSON of its own type. */
static int add_value(struct emstar_buf *buf, const char *key, const struct emstar_param *param,
		     struct emstar_text text)
{
	const struct emstar_param unlimited = { .type = param->type, .choices = param->choices };
	struct emstar_scalar value;
	struct emstar_buf *scratch;
	int err = emstar_buf_new(0, &scratch);

	if (err)
		return err;
	err = emstar_param_read(&unlimited, text, scratch, &value);
	if (!err && (param->type == EMSTAR_PARAM_STRING || param->type == EMSTAR_PARAM_CHOICE))
		add_text(buf, key, value.text);
	else if (!err)
		emstar_buf_printf(buf, ",\"%s\":%s", key, value.text);
	emstar_buf_free(scratch);
	return err;
}

/* The limits of a string are lengths. */
static int add_limit(struct emstar_buf *buf, const char *key, uint32_t type, const char *text)
{
	const struct emstar_param number = {
		.type = type == EMSTAR_PARAM_REAL ? EMSTAR_PARAM_REAL : EMSTAR_PARAM_INTEGER,
	};

	return text ? add_value(buf, key, &number, emstar_text_of(text)) : 0;
}

static void add_choices(struct emstar_buf *buf, const char *list)
{
	for (const char *lead = ",\"choices\":["; list; lead = ",") {
		emstar_buf_puts(buf, lead);
		emstar_text_json(buf, emstar_param_next_choice(&list));
		emstar_buf_puts(buf, list ? "" : "]");
	}
}

/* Leaves the object open. */
static int begin_param(struct emstar_buf *buf, const struct emstar_param *param, bool has_default)
{
	static const char *const types[] = {
		[EMSTAR_PARAM_INTEGER] = "integer", [EMSTAR_PARAM_REAL] = "real",
		[EMSTAR_PARAM_BOOLEAN] = "boolean", [EMSTAR_PARAM_STRING] = "string",
		[EMSTAR_PARAM_CHOICE] = "choice",
	};
	int err;

	emstar_buf_printf(buf, "{\"type\":\"%s\"", types[param->type]);
	add_choices(buf, param->choices);
	add_text(buf, "help", param->help);
	err = add_limit(buf, "min", param->type, param->min) ?:
		      add_limit(buf, "max", param->type, param->max);
	if (!err && has_default)
		err = add_value(buf, "default", param, emstar_param_initial(param));
	return err;
}

static int finish(struct emstar_buf *buf)
{
	int err = emstar_buf_puts(buf, "\n");

	if (emstar_buf_len(buf) > EMSTAR_SCHEMA_TEXT_MAX)
		emstar_buf_reset(buf);
	return err;
}

int emstar_describe_option(struct emstar_buf *buf, const struct emstar_param *param, bool saved)
{
	int err;

	emstar_buf_puts(buf, "#@ option ");
	err = begin_param(buf, param, true);
	add_flag(buf, "saved", saved);
	emstar_buf_puts(buf, "}");
	return err ?: finish(buf);
}

static int add_command(struct emstar_buf *buf, const struct emstar_command *command)
{
	int err = 0;

	emstar_buf_printf(buf, "{\"name\":\"%s\"", command->name);
	add_text(buf, "help", command->help);
	emstar_buf_puts(buf, ",\"arguments\":[");
	for (const struct emstar_param *param = command->params; param && param->name && !err;
	     param++) {
		emstar_buf_puts(buf, param == command->params ? "" : ",");
		err = begin_param(buf, param, param->initial);
		add_text(buf, "name", param->name);
		add_flag(buf, "required", param->flags & EMSTAR_PARAM_REQUIRED);
		add_flag(buf, "positional", param->flags & EMSTAR_PARAM_POSITIONAL);
		emstar_buf_puts(buf, "}");
	}
	emstar_buf_puts(buf, "]}");
	return err;
}

int emstar_describe_commands(struct emstar_buf *buf, const struct emstar_command *table)
{
	int err = 0;

	emstar_buf_puts(buf, "#@ commands [");
	for (const struct emstar_command *command = table; command->name && !err; command++) {
		emstar_buf_puts(buf, command == table ? "" : ",");
		err = add_command(buf, command);
	}
	emstar_buf_puts(buf, "]");
	return err ?: finish(buf);
}
