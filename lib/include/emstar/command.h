/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_COMMAND_H
#define EMSTAR_COMMAND_H

#include <emstar/param.h>
#include <emstar/request.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: Command devices
 *
 * A request is one line: a command's name and then its arguments, in any order, as in
 * `boost minutes=5 reason="cold feet"`. Names and keys may be in either letter case. A value with
 * spaces goes in single or double quotes; within double quotes, \" and \\ stand for " and \.
 *
 * An invalid request reaches no handler. It fails with EINVAL or ERANGE, and the reply says what is
 * wrong. Reading the device with cat(1) shows the usage text. So does the request "help", unless
 * the table has a command of that name.
 */

/* The most arguments of one command */
#define EMSTAR_COMMAND_PARAMS_MAX 32

/**
 * struct emstar_args - a parsed command; later releases may add members at the end
 * @command: its entry in the table
 * @values: one for each of the command's params, in their order. An argument that was left out has
 *          its default, or else is zero with an empty text.
 * @msg: the request and who sent it; NULL from emstar_commands_parse()
 */
struct emstar_args {
	const struct emstar_command *command;
	const struct emstar_scalar *values;
	const struct emstar_msg *msg;
};

/**
 * typedef emstar_command_fn - carry out a command
 * @event: the event, valid until the handler returns even if it is destroyed; NULL without a loop
 * @args: the arguments, all of the right type and in range; borrowed until the handler returns
 * @reply: as for an &emstar_request_fn
 * @data: from the event's options, or as given to emstar_commands_serve()
 *
 * Return: As an &emstar_request_fn does. Without a loop there is no event to end, so EMSTAR_DONE
 * only means success.
 */
typedef int (*emstar_command_fn)(struct emstar_event *event, const struct emstar_args *args,
				 struct emstar_buf *reply, void *data);

/**
 * struct emstar_command - an entry in a table of commands; an entry with no name ends the table
 * @name: made of letters, digits, '-', '_' and '.', as are the keys of arguments
 * @handler: required
 * @help: a line for the usage text, or NULL
 * @params: an array of the arguments, ending with an entry that has no name; or NULL for none
 * @reserved: must be 0
 */
struct emstar_command {
	const char *name;
	emstar_command_fn handler;
	const char *help;
	const struct emstar_param *params;
	uint64_t reserved[2];
};

/**
 * emstar_args_get() - get an argument by its key
 * @args: the arguments
 * @key: the name of one of the command's params
 *
 * Return: The value, borrowed from @args. Never NULL: for an unknown key the value is zero, with an
 * empty text, and the mistake is logged.
 */
EMSTAR_EXPORT const struct emstar_scalar *emstar_args_get(const struct emstar_args *args,
							  const char *key);

/**
 * struct emstar_command_opts - options for emstar_command_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: the device; its directories are made as needed
 * @commands: the table, borrowed with all that it points to for the life of the event
 * @notice: if not NULL, called when a client connects or disconnects, or a request is cancelled
 * @data: passed to the handlers
 * @timeout: the timeout of a request whose caller sets none; 0 means 5 s
 * @max_size: the longest request, reply or usage text, up to 1 MiB; 0 means 64 KiB
 * @mode: permission bits, less the umask as in open(2); 0 means 0666
 * @dir_mode: the same for the directories that have to be created; 0 means 0777
 * @batch: the most requests to take in one round, as in &struct emstar_request_opts: up to 1,024,
 *         or 0 to adapt to the handlers' speed, from 1 to 64
 * @flags: EMSTAR_DEV_WAITS_FOR_CHILDREN if other processes are run to answer commands, and
 *         EMSTAR_DEV_INHERIT for real-time callers
 * @state_size: if not 0, the bytes of state to keep for each client; see &struct emstar_msg
 * @forget: if not NULL, cleans up a client's state
 */
struct emstar_command_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	const struct emstar_command *commands;
	emstar_notice_fn notice;
	void *data;
	int64_t timeout;
	size_t max_size;
	uint32_t mode;
	uint32_t dir_mode;
	uint32_t batch;
	uint32_t flags;
	size_t state_size;
	emstar_forget_fn forget;
};

/**
 * emstar_command_add() - create a request device that takes commands, until the event ends
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: As emstar_request_add(), or an error of emstar_commands_new().
 */
EMSTAR_EXPORT int emstar_command_add(struct emstar_loop *loop,
				     const struct emstar_command_opts *opts,
				     struct emstar_event **ref);

/**
 * emstar_command_reply() - answer a command that was deferred
 * @event: the command event, or NULL
 * @label: from the message in the command's arguments
 * @error: 0, or a negative errno down to -511
 * @reply: copied; may be NULL if @len is 0
 * @len: its length
 *
 * Return: As emstar_request_reply().
 */
EMSTAR_EXPORT int emstar_command_reply(struct emstar_event *event, struct emstar_label label,
				       int error, const void *reply, size_t len);

/**
 * emstar_command_progress() - send a progress report for a command that is not yet answered
 * @event: the command event, or NULL
 * @label: from the message in the command's arguments
 * @report: copied and sent now; may be NULL if @len is 0
 * @len: its length
 *
 * Return: As emstar_request_progress().
 */
EMSTAR_EXPORT int emstar_command_progress(struct emstar_event *event, struct emstar_label label,
					  const void *report, size_t len);

/* A parser for a table of commands, with no loop and no device. One thread at a time may use it. */
struct emstar_commands;

/**
 * emstar_commands_new() - check a table of commands and make a parser for it
 * @table: borrowed, with all that it points to, for the life of the parser
 * @commands: receives the parser, which the caller frees with emstar_commands_free(); NULL on
 *            failure
 *
 * Return: 0, -ENOMEM, or -EINVAL for a mistake in the table, which is logged.
 */
EMSTAR_EXPORT int emstar_commands_new(const struct emstar_command *table,
				      struct emstar_commands **commands);

/**
 * emstar_commands_free() - free a parser, but not from a handler that it has called
 * @commands: the parser, or NULL
 */
EMSTAR_EXPORT void emstar_commands_free(struct emstar_commands *commands);

/**
 * emstar_commands_get_usage() - get the usage text, to pass to emstar_server_create()
 * @commands: the parser
 *
 * Return: The text, borrowed from @commands.
 */
EMSTAR_EXPORT const char *emstar_commands_get_usage(const struct emstar_commands *commands);

/**
 * emstar_commands_get_schema_text() - get what `emstar describe` reads, for emstar_server_create()
 * @commands: the parser
 *
 * Return: The text, borrowed from @commands.
 */
EMSTAR_EXPORT const char *emstar_commands_get_schema_text(const struct emstar_commands *commands);

/**
 * emstar_commands_parse() - read a command, without carrying it out
 * @commands: the parser
 * @text: the request; it needs no NUL
 * @len: its length
 * @reply: a buffer to which the cause of an error is appended, or the usage text for "help"
 * @args: receives the command, borrowed until @commands is next used; NULL for an error or "help"
 *
 * Return: 0, -EINVAL, -ERANGE or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_commands_parse(struct emstar_commands *commands, const char *text,
					size_t len, struct emstar_buf *reply,
					const struct emstar_args **args);

/**
 * emstar_commands_serve() - carry out and answer one batch of waiting commands, if there are any
 * @commands: the parser
 * @server: the server of a request device, to be polled for POLLIN, level-triggered. Its notices
 *          are dropped. A handler that returns EMSTAR_DEFER answers later with
 *          emstar_server_reply().
 * @data: passed to the handlers
 *
 * Return: The number of requests, or -EPERM or -ENODEV as from emstar_server_next().
 */
EMSTAR_EXPORT int emstar_commands_serve(struct emstar_commands *commands,
					struct emstar_server *server, void *data);

EMSTAR_END_DECLS

#endif
