// SPDX-License-Identifier: MIT
/* The command event, which serves a table of commands as a request device in a loop. */
#include <errno.h>

#include "base/memory.h"
#include "base/opts.h"
#include "pattern/commands.h"
#include "service/kind.h"
#include "service/serve.h"

struct command {
	struct emstar_serve serve;
	struct emstar_commands *commands;
};

static int take_request(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct command *command = emstar_container_of(serve, struct command, serve);

	return emstar_commands_run(command->commands, serve->event, msg, serve->reply,
				   emstar_event_get_data(serve->event));
}

static int command_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_command_opts *opts = arg;
	struct command *command = state;
	struct emstar_serve *serve = &command->serve;
	struct emstar_server_opts device = {
		EMSTAR_SERVE_OPTS(opts),
		.kind = EMSTAR_REQUEST,
		.flags = opts->flags | EMSTAR_DEV_LINES,
		.max_size = opts->max_size,
	};
	int err;

	serve->request = take_request;
	serve->notice = opts->notice;
	serve->batch = opts->batch;
	err = emstar_serve_init(serve, event);
	if (!err)
		err = emstar_serve_buf_new(opts->max_size, &serve->reply);
	if (!err)
		err = emstar_commands_new(opts->commands, &command->commands);
	if (!err)
		err = emstar_buf_reserve(command->commands->word, opts->max_size);
	if (err)
		return err;
	device.text = emstar_commands_get_usage(command->commands);
	device.schema_text = emstar_commands_get_schema_text(command->commands);
	return emstar_serve_create(serve, &device);
}

static void command_destroy(struct emstar_event *event, void *state)
{
	struct command *command = state;

	emstar_serve_destroy(&command->serve);
}

static void command_release(void *state)
{
	struct command *command = state;

	emstar_serve_release(&command->serve);
	emstar_commands_free(command->commands);
}

static const struct emstar_event_kind command_kind = {
	.size = sizeof(command_kind),
	.name = "command",
	.state_size = sizeof(struct command),
	.init = command_init,
	.destroy = command_destroy,
	.release = command_release,
};

int emstar_command_add(struct emstar_loop *loop, const struct emstar_command_opts *given,
		       struct emstar_event **ref)
{
	struct emstar_command_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (opts.flags & ~EMSTAR_SERVE_FLAGS)
		return -EINVAL;
	return emstar_kind_add(loop, &command_kind, opts.name, opts.event, &opts, opts.data, ref);
}

int emstar_command_reply(struct emstar_event *event, struct emstar_label label, int error,
			 const void *reply, size_t len)
{
	struct command *command = emstar_composite_get_state(event, &command_kind);

	if (!command)
		return emstar_kind_mismatch(event);
	return emstar_serve_reply(&command->serve, label, error, reply, len);
}

int emstar_command_progress(struct emstar_event *event, struct emstar_label label,
			    const void *report, size_t len)
{
	struct command *command = emstar_composite_get_state(event, &command_kind);

	if (!command)
		return emstar_kind_mismatch(event);
	return emstar_server_progress(command->serve.server, label, report, len);
}
