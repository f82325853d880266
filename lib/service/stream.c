// SPDX-License-Identifier: MIT
/* Stream events, which queue records and append them to a stream device at the end of the round. */
#include <errno.h>
#include <sys/param.h>

#include <emstar/notify.h>
#include <emstar/stream.h>

#include "base/opts.h"
#include "dev/server.h"
#include "service/exit_hook.h"
#include "service/kind.h"
#include "service/serve.h"

struct stream {
	struct emstar_serve serve;
	emstar_write_fn write;
	size_t record_size;
	struct emstar_buf *text;
	struct emstar_change change; /* in the context's list while records are queued */
	struct emstar_event *notify;
	struct emstar_exit_hook exit;
};

/* The records have been checked, so this fails only if the device has ended. */
static void send_records(struct emstar_change *change)
{
	struct stream *stream = emstar_container_of(change, struct stream, change);

	emstar_list_remove(&change->node);
	emstar_server_send_records(stream->serve.server);
}

static int round_ended(struct emstar_event *notify, void *data)
{
	struct stream *stream = data;

	send_records(&stream->change);
	return EMSTAR_RENEW;
}

static void on_process_exit(struct emstar_exit_hook *hook)
{
	struct stream *stream = emstar_container_of(hook, struct stream, exit);

	if (!emstar_list_empty(&stream->change.node))
		send_records(&stream->change);
}

static int call_write(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct stream *stream = emstar_container_of(serve, struct stream, serve);

	return stream->write(serve->event, msg, emstar_event_get_data(serve->event));
}

/* Returns SIZE_MAX on overflow, so that the kernel refuses the size. */
static size_t ring_for(size_t history, size_t max_size)
{
	size_t each = EMSTAR_PACKED_SIZE(struct emstar_ioc_record, max_size ?: EMSTAR_SIZE_DEFAULT);
	size_t size;

	return __builtin_mul_overflow(history, each, &size) ? SIZE_MAX : size;
}

/* The kernel takes no write that is longer than the ring, and a write may be text. */
static size_t ring_for_history(const struct emstar_stream_opts *opts, size_t max_size)
{
	size_t longest = max_size ?: emstar_size_on_device(opts->schema);
	size_t size = ring_for(opts->history, longest);

	if (!size || max_size || !opts->schema || !opts->write)
		return size;
	return MAX(size, ring_for(1, longest + EMSTAR_SIZE_DEFAULT));
}

static int stream_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_stream_opts *opts = arg;
	size_t max_size = opts->record_size ?: opts->max_size;
	struct emstar_server_opts device = {
		EMSTAR_SERVE_OPTS(opts),
		.kind = EMSTAR_STREAM,
		.flags = opts->flags,
		.type = opts->type,
		.max_size = max_size,
		.ring_size = opts->ring_size ?: ring_for_history(opts, max_size),
		.schema = opts->schema,
		.request_schema = opts->request_schema,
	};
	struct stream *stream = state;
	int err;

	emstar_list_init(&stream->change.node);
	stream->change.publish = send_records;
	stream->write = opts->write;
	stream->record_size = opts->record_size;
	stream->serve.request = opts->write ? call_write : NULL;
	stream->serve.notice = opts->notice;
	stream->serve.batch = opts->batch;
	err = emstar_serve_init(&stream->serve, event);
	if (err)
		return err;
	emstar_exit_hook_add(&stream->exit, event, on_process_exit);
	err = emstar_serve_buf_new(max_size, &stream->text);
	if (!err)
		err = emstar_notify_add(emstar_event_get_loop(event),
					EMSTAR_OPTS(notify, .event = EMSTAR_OUTPUT_OF(event),
						    .handler = round_ended, .data = stream),
					&stream->notify);
	return err ?: emstar_serve_create(&stream->serve, &device);
}

static void stream_destroy(struct emstar_event *event, void *state)
{
	struct stream *stream = state;

	emstar_exit_hook_remove(&stream->exit);
	emstar_list_remove(&stream->change.node);
	emstar_serve_destroy(&stream->serve);
}

static void stream_release(void *state)
{
	struct stream *stream = state;

	emstar_serve_release(&stream->serve);
	emstar_buf_free(stream->text);
}

static const struct emstar_event_kind stream_kind = {
	.size = sizeof(stream_kind),
	.name = "stream",
	.state_size = sizeof(struct stream),
	.init = stream_init,
	.destroy = stream_destroy,
	.release = stream_release,
};

int emstar_stream_add(struct emstar_loop *loop, const struct emstar_stream_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_stream_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (opts.flags & ~(EMSTAR_DEV_PASSIVE | EMSTAR_DEV_LINES | EMSTAR_SERVE_FLAGS))
		return emstar_log_bad_options(opts.name, -EINVAL, EMSTAR_BAD_FLAGS);
	if (opts.max_size && opts.record_size)
		return emstar_log_bad_options(opts.name, -EINVAL,
					      "give max_size or record_size, not both");
	if (opts.schema && opts.record_size)
		return emstar_log_bad_options(opts.name, -EINVAL,
					      "the schema gives the size; leave out record_size");
	if (opts.ring_size && opts.history)
		return emstar_log_bad_options(opts.name, -EINVAL,
					      "give ring_size or history, not both");
	return emstar_kind_add(loop, &stream_kind, opts.name, opts.event, &opts, opts.data, ref);
}

/* Fails in a forked child, whose copy of the parent's queued records must not be sent again. */
static int find_stream(const struct emstar_event *event, struct stream **stream)
{
	*stream = emstar_composite_get_state(event, &stream_kind);
	if (!*stream)
		return emstar_kind_mismatch(event);
	return emstar_loop_is_inherited(emstar_event_get_loop(event)) ? -ECHILD : 0;
}

int emstar_stream_append(struct emstar_event *event, const void *record, size_t len, int64_t time)
{
	struct stream *stream;
	int err = find_stream(event, &stream);

	if (err)
		return err;
	if (stream->record_size && len != stream->record_size)
		return -EMSGSIZE;
	err = emstar_server_queue_append(stream->serve.server, record, len, time);
	if (!err && emstar_list_empty(&stream->change.node)) {
		emstar_loop_context_add_change(stream->serve.context, &stream->change);
		emstar_notify_raise(stream->notify);
	}
	return err;
}

int emstar_stream_printf(struct emstar_event *event, const char *format, ...)
{
	struct stream *stream;
	int err = find_stream(event, &stream);
	va_list args;

	if (err)
		return err;
	emstar_buf_reset(stream->text);
	va_start(args, format);
	emstar_buf_vprintf(stream->text, format, args);
	va_end(args);
	err = emstar_buf_len(stream->text) ? emstar_end_line(stream->text) :
					     emstar_buf_puts(stream->text, "\n");
	if (err)
		return err;
	return emstar_stream_append(event, emstar_buf_data(stream->text),
				    emstar_buf_len(stream->text), 0);
}

int emstar_stream_skip(struct emstar_event *event, uint64_t count)
{
	struct stream *stream;
	int err = find_stream(event, &stream);

	return err ?: emstar_server_skip(stream->serve.server, count);
}

int emstar_stream_flush(struct emstar_event *event)
{
	struct stream *stream;
	int err = find_stream(event, &stream);

	if (!err)
		send_records(&stream->change);
	return err;
}

static int find_writable(const struct emstar_event *event, struct stream **stream)
{
	*stream = emstar_composite_get_state(event, &stream_kind);
	if (!*stream)
		return emstar_kind_mismatch(event);
	return (*stream)->write ? 0 : -EINVAL;
}

int emstar_stream_reply(struct emstar_event *event, struct emstar_label label, int error)
{
	struct stream *stream;
	int err = find_writable(event, &stream);

	return err ?: emstar_serve_reply(&stream->serve, label, error, NULL, 0);
}

int emstar_stream_pause_writes(struct emstar_event *event)
{
	struct stream *stream;
	int err = find_writable(event, &stream);

	if (err)
		return err;
	/*
	 * Take one write at a time from now on. A write that has been received no longer waits in
	 * the kernel, where a timeout would withdraw it.
	 */
	if (!stream->serve.batch)
		emstar_server_set_batch(stream->serve.server, 1);
	return emstar_serve_set_paused(&stream->serve, true);
}

int emstar_stream_resume_writes(struct emstar_event *event)
{
	struct stream *stream;
	int err = find_writable(event, &stream);

	return err ?: emstar_serve_set_paused(&stream->serve, false);
}
