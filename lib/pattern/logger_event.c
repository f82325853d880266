// SPDX-License-Identifier: MIT
/* A logger as an event: the log stream, with the option for its level as a child. */
#include "dev/server.h"
#include "pattern/logger.h"
#include "service/kind.h"

static int logger_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_option_opts level;
	int err = emstar_log_stream_open(state, arg, &level);

	if (err)
		return err;
	level.event.parent = event;
	return emstar_option_add(emstar_event_get_loop(event), &level, NULL);
}

static void logger_destroy(struct emstar_event *event, void *state)
{
	struct emstar_log_stream *stream = state;

	if (stream->server && emstar_loop_is_ending(emstar_event_get_loop(event)))
		emstar_keep_leave(&stream->server->keep);
	emstar_log_stream_close(stream);
}

static const struct emstar_event_kind logger_kind = {
	.size = sizeof(logger_kind),
	.name = "logger",
	.state_size = sizeof(struct emstar_log_stream),
	.init = logger_init,
	.destroy = logger_destroy,
};

int emstar_logger_add(struct emstar_loop *loop, const struct emstar_logger_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_logger_opts opts;
	int err = emstar_logger_read_opts(&opts, given);

	if (err)
		return err;
	return emstar_kind_add(loop, &logger_kind, opts.name, opts.event, &opts, NULL, ref);
}
