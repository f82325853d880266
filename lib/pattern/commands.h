/* SPDX-License-Identifier: MIT */
/* The private state of a table of commands, shared by the commands*.c files. */
#ifndef EMSTAR_PATTERN_COMMANDS_H
#define EMSTAR_PATTERN_COMMANDS_H

#include <emstar/command.h>

#include "pattern/param.h"

struct emstar_commands {
	const struct emstar_command *table;
	struct emstar_buf *usage, *schema_text;
	struct emstar_buf *reply; /* for emstar_commands_serve() */

	/* The command that is being parsed or run */
	struct emstar_buf *word; /* a value, with its quotes and escapes removed */
	struct emstar_args args;
	struct emstar_scalar values[EMSTAR_COMMAND_PARAMS_MAX];
	struct emstar_buf *texts[EMSTAR_COMMAND_PARAMS_MAX]; /* as many as any command needs */
};

/* These return the first entry with the name, ignoring letter case, or NULL. */
const struct emstar_command *emstar_command_find(const struct emstar_command *table,
						 struct emstar_text name);
const struct emstar_param *emstar_command_find_param(const struct emstar_command *command,
						     struct emstar_text name);

/* Adds a line such as "boost minutes=INTEGER [reason=TEXT]". */
void emstar_command_synopsis(const struct emstar_command *command, struct emstar_buf *buf);

/* With locked memory, makes room for requests and replies of @max_size bytes. 0 or -ENOMEM. */
int emstar_commands_reserve(struct emstar_commands *commands, size_t max_size);

/* Parses a request and calls its handler. Returns as an emstar_request_fn does. */
int emstar_commands_run(struct emstar_commands *commands, struct emstar_event *event,
			const struct emstar_msg *msg, struct emstar_buf *reply, void *data);

#endif
