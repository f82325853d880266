// SPDX-License-Identifier: MIT
/* A table of commands: checking it, looking names up in it, and printing its usage text. */
#include <errno.h>
#include <stdlib.h>

#include <linux/emstar.h>

#include <emstar/log.h>

#include "base/memory.h"
#include "pattern/commands.h"
#include "pattern/describe.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

const struct emstar_command *emstar_command_find(const struct emstar_command *table,
						 struct emstar_text name)
{
	for (; table->name; table++)
		if (emstar_text_equal(emstar_text_of(table->name), name))
			return table;
	return NULL;
}

const struct emstar_param *emstar_command_find_param(const struct emstar_command *command,
						     struct emstar_text name)
{
	for (const struct emstar_param *param = command->params; param && param->name; param++)
		if (emstar_text_equal(emstar_text_of(param->name), name))
			return param;
	return NULL;
}

const struct emstar_scalar *emstar_args_get(const struct emstar_args *args, const char *key)
{
	const struct emstar_command *command = args->command;
	const struct emstar_param *param = emstar_command_find_param(command, emstar_text_of(key));

	if (param)
		return &args->values[param - command->params];
	emstar_log(EMSTAR_LOG_ERROR, "the handler of '%s' asks for '%s', which is not in its table",
		   command->name, key);
	return &emstar_scalar_none;
}

void emstar_command_synopsis(const struct emstar_command *command, struct emstar_buf *buf)
{
	static const char *const types[] = {
		[EMSTAR_PARAM_INTEGER] = "INTEGER",
		[EMSTAR_PARAM_REAL] = "NUMBER",
		[EMSTAR_PARAM_BOOLEAN] = "true|false",
		[EMSTAR_PARAM_STRING] = "TEXT",
	};

	emstar_buf_puts(buf, command->name);
	for (const struct emstar_param *param = command->params; param && param->name; param++) {
		bool required = param->flags & EMSTAR_PARAM_REQUIRED;

		emstar_buf_puts(buf, required ? " " : " [");
		emstar_buf_printf(buf, param->flags & EMSTAR_PARAM_POSITIONAL ? "[%s=]" : "%s=",
				  param->name);
		emstar_buf_printf(buf, "%s%s", param->choices ?: types[param->type],
				  required ? "" : "]");
	}
	emstar_buf_puts(buf, "\n");
}

static void print_usage(const struct emstar_command *command, struct emstar_buf *buf)
{
	emstar_command_synopsis(command, buf);
	if (command->help)
		emstar_buf_printf(buf, "    %s\n", command->help);
	for (const struct emstar_param *param = command->params; param && param->name; param++) {
		emstar_buf_printf(buf, "    %s: ", param->name);
		if (param->help)
			emstar_buf_printf(buf, "%s; ", param->help);
		emstar_param_describe(param, buf);
		if (param->initial && *param->initial)
			emstar_buf_printf(buf, "; by default %s", param->initial);
		emstar_buf_puts(buf, "\n");
	}
}

static bool is_name(const char *name)
{
	return *name && !name[strspn(name, NAME_CHARS)];
}

static int log_table_error(const struct emstar_command *command, const struct emstar_param *param,
			   const char *cause)
{
	emstar_log(EMSTAR_LOG_ERROR, "bad table of commands: %s%s%s: %s", command->name,
		   param ? " " : "", param ? param->name : "", cause);
	return -EINVAL;
}

static int add_param(struct emstar_commands *commands, const struct emstar_command *command,
		     size_t index)
{
	const struct emstar_param *param = &command->params[index];
	struct emstar_scalar value;
	struct emstar_buf **text;
	int err;

	if (index == EMSTAR_COMMAND_PARAMS_MAX)
		return log_table_error(command, param, "it is one argument too many");
	if (!is_name(param->name) ||
	    emstar_command_find_param(command, emstar_text_of(param->name)) != param)
		return log_table_error(command, param,
				       "its name is repeated or is not a plain word");
	text = &commands->texts[index];
	if ((!*text && emstar_buf_new(0, text)) || emstar_param_reserve(param, *text))
		return -ENOMEM;
	err = emstar_param_check(param, *text);
	if (!err && param->initial)
		err = emstar_param_read(param, emstar_param_initial(param), *text, &value);
	return err && err != -ENOMEM ? log_table_error(command, param, emstar_buf_data(*text)) :
				       err;
}

static int add_command(struct emstar_commands *commands, const struct emstar_command *command)
{
	if (!is_name(command->name) ||
	    emstar_command_find(commands->table, emstar_text_of(command->name)) != command)
		return log_table_error(command, NULL,
				       "its name is repeated or is not a plain word");
	if (!command->handler)
		return log_table_error(command, NULL, "it has no handler");
	if (command->reserved[0] || command->reserved[1])
		return log_table_error(command, NULL,
				       "it has a field that this library does not know");
	for (size_t i = 0; command->params && command->params[i].name; i++) {
		int err = add_param(commands, command, i);

		if (err)
			return err;
	}
	print_usage(command, commands->usage);
	return emstar_buf_error(commands->usage);
}

int emstar_commands_reserve(struct emstar_commands *commands, size_t max_size)
{
	return emstar_buf_reserve(commands->word, max_size) ?:
		       emstar_buf_reserve(commands->reply, max_size);
}

int emstar_commands_new(const struct emstar_command *table, struct emstar_commands **commandsp)
{
	struct emstar_commands *commands;
	int err = 0;

	*commandsp = NULL;
	if (!table || !table->name)
		return -EINVAL;
	commands = calloc(1, sizeof(*commands));
	if (!commands)
		return -ENOMEM;
	commands->table = table;
	if (emstar_buf_new(0, &commands->usage) || emstar_buf_new(0, &commands->word) ||
	    emstar_buf_new(EMSTAR_SIZE_MAX, &commands->reply) ||
	    emstar_buf_new(0, &commands->schema_text))
		err = -ENOMEM;
	err = err ?: emstar_commands_reserve(commands, EMSTAR_SIZE_DEFAULT);
	for (; !err && table->name; table++)
		err = add_command(commands, table);
	err = err ?: emstar_describe_commands(commands->schema_text, commands->table);
	if (err)
		emstar_commands_free(commands);
	else
		*commandsp = commands;
	return err;
}

void emstar_commands_free(struct emstar_commands *commands)
{
	if (!commands)
		return;
	for (size_t i = 0; i < EMSTAR_COMMAND_PARAMS_MAX; i++)
		emstar_buf_free(commands->texts[i]);
	emstar_buf_free(commands->word);
	emstar_buf_free(commands->reply);
	emstar_buf_free(commands->usage);
	emstar_buf_free(commands->schema_text);
	free(commands);
}

const char *emstar_commands_get_usage(const struct emstar_commands *commands)
{
	return emstar_buf_data(commands->usage);
}

const char *emstar_commands_get_schema_text(const struct emstar_commands *commands)
{
	return emstar_buf_data(commands->schema_text);
}
