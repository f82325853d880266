// SPDX-License-Identifier: MIT
/* Parses a line of text into a command and its arguments. */
#include <errno.h>

#include "pattern/commands.h"

struct parser {
	struct emstar_commands *commands;
	const struct emstar_command *command;
	struct emstar_text rest; /* has no NUL in it */
	struct emstar_buf *reply;
};

static bool skip_spaces(struct emstar_text *text)
{
	size_t before = text->len;

	while (emstar_text_space(*text))
		emstar_text_take(text, emstar_text_space(*text));
	return text->len != before;
}

static bool starts_with(struct emstar_text text, const char *set)
{
	return text.len && strchr(set, *text.data);
}

/* Takes the text up to the next space, or up to one of @stops. */
static struct emstar_text take_word(struct emstar_text *text, const char *stops)
{
	struct emstar_text word = { text->data, 0 };

	for (; text->len && !emstar_text_space(*text) && !starts_with(*text, stops); word.len++)
		emstar_text_take(text, 1);
	return word;
}

/* Takes "key=" if that comes next, and else nothing. */
static bool take_key(struct emstar_text *text, struct emstar_text *key)
{
	struct emstar_text rest = *text;

	*key = take_word(&rest, "=\"'");
	skip_spaces(&rest);
	if (!starts_with(rest, "="))
		return false;
	emstar_text_take(&rest, 1);
	*text = rest;
	return true;
}

static int syntax_error(struct parser *parser, const char *cause, struct emstar_text bad_text)
{
	emstar_buf_printf(parser->reply, "%s: %s ", parser->command->name, cause);
	emstar_text_quote(parser->reply, bad_text);
	return -EINVAL;
}

static int take_quoted(struct parser *parser, struct emstar_buf *word)
{
	struct emstar_text *rest = &parser->rest, all = *rest;
	char quote = *emstar_text_take(rest, 1).data;

	while (rest->len && *rest->data != quote) {
		struct emstar_text next = emstar_text_take(rest, 1);

		if (quote == '"' && *next.data == '\\' && starts_with(*rest, "\"\\"))
			next = emstar_text_take(rest, 1);
		emstar_buf_append(word, next.data, 1);
	}
	if (!rest->len)
		return syntax_error(parser, "no closing quote in", all);
	emstar_text_take(rest, 1);
	if (rest->len && !emstar_text_space(*rest))
		return syntax_error(parser, "no space after the closing quote in", all);
	return emstar_buf_error(word);
}

/* A quote is special only at the start of a value, so an apostrophe in a word needs no escape. */
static int take_value(struct parser *parser, struct emstar_text *value)
{
	struct emstar_buf *word = parser->commands->word;
	bool spaced = skip_spaces(&parser->rest);
	struct emstar_text ahead = parser->rest, key;
	int err;

	if (spaced && take_key(&ahead, &key)) {
		*value = emstar_text_of("");
		return 0;
	}
	if (!starts_with(parser->rest, "\"'")) {
		*value = take_word(&parser->rest, "");
		return 0;
	}
	emstar_buf_reset(word);
	err = take_quoted(parser, word);
	*value = (struct emstar_text){ emstar_buf_data(word), emstar_buf_len(word) };
	return err;
}

static struct emstar_scalar *value_of(struct parser *parser, const struct emstar_param *param)
{
	return &parser->commands->values[param - parser->command->params];
}

static int set_value(struct parser *parser, const struct emstar_param *param,
		     struct emstar_text text)
{
	struct emstar_buf *buf = parser->commands->texts[param - parser->command->params];
	int err = emstar_param_read(param, text, buf, value_of(parser, param));

	if (err)
		emstar_buf_printf(parser->reply, "%s: %s: %s", parser->command->name, param->name,
				  err == -ENOMEM ? strerror(ENOMEM) : emstar_buf_data(buf));
	return err;
}

static const struct emstar_param *next_positional(struct parser *parser)
{
	const struct emstar_param *param = parser->command->params;

	for (; param && param->name; param++)
		if (param->flags & EMSTAR_PARAM_POSITIONAL && !value_of(parser, param)->given)
			return param;
	return NULL;
}

static int take_argument(struct parser *parser)
{
	const struct emstar_param *param;
	struct emstar_text key, value;

	if (take_key(&parser->rest, &key)) {
		param = emstar_command_find_param(parser->command, key);
		if (!param)
			return syntax_error(parser, "unknown key", key);
		if (value_of(parser, param)->given)
			return syntax_error(parser, "repeated key", key);
	} else {
		param = next_positional(parser);
		if (!param)
			return syntax_error(parser, "unexpected word",
					    take_word(&parser->rest, ""));
	}
	return take_value(parser, &value) ?: set_value(parser, param, value);
}

static int take_default(struct parser *parser, const struct emstar_param *param)
{
	int err;

	if (param->flags & EMSTAR_PARAM_REQUIRED)
		return syntax_error(parser, "missing key", emstar_text_of(param->name));
	err = param->initial ? set_value(parser, param, emstar_param_initial(param)) : 0;
	value_of(parser, param)->given = false;
	return err;
}

static int take_arguments(struct parser *parser)
{
	const struct emstar_param *params = parser->command->params;
	int err = 0;

	for (const struct emstar_param *param = params; param && param->name; param++)
		*value_of(parser, param) = emstar_scalar_none;
	for (skip_spaces(&parser->rest); !err && parser->rest.len; skip_spaces(&parser->rest))
		err = take_argument(parser);
	for (const struct emstar_param *param = params; !err && param && param->name; param++)
		if (!value_of(parser, param)->given)
			err = take_default(parser, param);
	if (err) {
		emstar_buf_puts(parser->reply, "\nusage: ");
		emstar_command_synopsis(parser->command, parser->reply);
	}
	return err;
}

static int not_in_table(struct parser *parser, struct emstar_text name)
{
	const struct emstar_command *table = parser->commands->table;
	struct emstar_buf *reply = parser->reply;

	if (emstar_text_equal(name, emstar_text_of("help"))) {
		emstar_buf_puts(reply, emstar_commands_get_usage(parser->commands));
		return 0;
	}
	emstar_buf_puts(reply, name.len ? "unknown command " : "no command");
	if (name.len)
		emstar_text_quote(reply, name);
	for (const struct emstar_command *command = table; command->name; command++)
		emstar_buf_printf(reply, "%s%s", command == table ? "; use one of " : ", ",
				  command->name);
	emstar_buf_puts(reply, "\n");
	return -EINVAL;
}

int emstar_commands_parse(struct emstar_commands *commands, const char *text, size_t len,
			  struct emstar_buf *reply, const struct emstar_args **args)
{
	struct parser parser = {
		.commands = commands,
		.rest = emstar_text_trim((struct emstar_text){ text, len }),
		.reply = reply,
	};
	const char *flaw = emstar_text_flaw(parser.rest);
	struct emstar_text name;
	int err;

	*args = NULL;
	if (flaw) {
		emstar_buf_printf(reply, "the command %s\n", flaw);
		return -EINVAL;
	}
	name = take_word(&parser.rest, "");
	parser.command = emstar_command_find(commands->table, name);
	if (!parser.command)
		return not_in_table(&parser, name);
	err = take_arguments(&parser);
	if (err)
		return err;
	commands->args = (struct emstar_args){ parser.command, commands->values, NULL };
	*args = &commands->args;
	return 0;
}
