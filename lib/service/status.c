// SPDX-License-Identifier: MIT
/* Status events, which print a value when it changes and publish it on a status device. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/explain.h>
#include <emstar/log.h>
#include <emstar/notify.h>
#include <emstar/status.h>
#include <emstar/timer.h>

#include "base/memory.h"
#include "base/opts.h"
#include "dev/server.h"
#include "service/exit_hook.h"
#include "service/kind.h"
#include "service/serve.h"

struct status {
	struct emstar_serve serve;
	char *name;
	emstar_print_fn print, pack;
	const void *value; /* the user's structure, in place of ->pack */
	size_t value_size;
	emstar_write_fn write;
	struct emstar_buf *text;
	struct emstar_buf *binary; /* NULL if there is no such view */
	struct emstar_change change; /* in the context's list until the value is printed again */
	struct emstar_event *notify;
	struct emstar_exit_hook exit;
	int logged; /* the last publication's error, so that a repeated error is logged once */
	bool printing;
	int64_t time; /* of the value, or 0 for that of its publication */

	/*
	 * For text_interval. The text is printed at every change, even if it is then held back,
	 * because ->print cannot be called once the event has ended.
	 */
	int64_t text_interval;
	int64_t text_due;
	struct emstar_buf *held;
	int64_t held_time;
	/* In the context's list while ->held is the newest text */
	struct emstar_change held_change;
	struct emstar_event *text_timer; /* a timer, for ->text_due */
};

/* The first text is made with the device, as is the error for a value of the wrong size. */
static void print_fields(struct status *status)
{
	const struct emstar_server *server = status->serve.server;

	if (server && emstar_buf_len(status->binary) == status->value_size)
		emstar_server_types_print(server->types, status->text,
					  emstar_buf_data(status->binary));
}

static int print_views(struct status *status)
{
	struct emstar_event *event = status->serve.event;
	void *data = emstar_event_get_data(event);

	emstar_list_remove(&status->change.node);
	status->printing = true;
	emstar_buf_reset(status->text);
	if (status->print)
		status->print(event, status->text, data);
	if (status->binary && emstar_event_is_alive(event)) {
		emstar_buf_reset(status->binary);
		if (status->pack)
			status->pack(event, status->binary, data);
		else
			emstar_buf_append(status->binary, status->value, status->value_size);
		if (!status->print)
			print_fields(status);
	}
	status->printing = false;
	if (!emstar_event_is_alive(event))
		return -ENOENT;
	if (emstar_end_line(status->text) || !status->binary)
		return emstar_buf_error(status->text);
	return emstar_buf_error(status->binary);
}

static int send_views(struct status *status, const struct emstar_buf *text,
		      const struct emstar_buf *binary, int64_t time)
{
	int err = emstar_server_publish_at(status->serve.server,
					   text ? emstar_buf_data(text) : NULL,
					   text ? emstar_buf_len(text) : 0,
					   binary ? emstar_buf_data(binary) : NULL,
					   binary ? emstar_buf_len(binary) : 0, time);

	if (!err && text && status->text_interval) {
		status->text_due =
			emstar_time_add(emstar_loop_now(emstar_event_get_loop(status->serve.event)),
					status->text_interval);
		emstar_list_remove(&status->held_change.node);
		emstar_timer_reset(status->text_timer, EMSTAR_FOREVER);
	}
	return err;
}

static int hold_text(struct status *status)
{
	int err = status->binary ? send_views(status, NULL, status->binary, status->time) : 0;
	struct emstar_buf *text = status->text;

	if (err)
		return err;
	status->text = status->held;
	status->held = text;
	status->held_time = status->time;
	if (emstar_list_empty(&status->held_change.node)) {
		emstar_loop_context_add_change(status->serve.context, &status->held_change);
		emstar_timer_reset_at(status->text_timer, status->text_due);
	}
	return 0;
}

static int publish(struct status *status, bool may_hold)
{
	int err = print_views(status);

	if (err)
		return err;
	if (may_hold && status->text_interval &&
	    emstar_loop_now(emstar_event_get_loop(status->serve.event)) < status->text_due)
		return hold_text(status);
	return send_views(status, status->text, status->binary, status->time);
}

/*
 * After a failure, readers must not mistake the old value for the current one. So this empties the
 * views one at a time, until what remains can be published.
 */
static void publish_what_fits(struct status *status)
{
	struct emstar_buf *text = status->text, *binary = status->binary;

	if (binary && emstar_buf_error(binary))
		emstar_buf_reset(binary);
	if (!emstar_buf_error(text) && !send_views(status, text, binary, status->time))
		return;
	emstar_buf_reset(text);
	if (!send_views(status, text, binary, status->time) || !binary)
		return;
	emstar_buf_reset(binary);
	send_views(status, text, binary, status->time);
}

static void log_new_error(struct status *status, int err)
{
	bool is_new = err && err != status->logged;

	status->logged = err;
	if (is_new && emstar_event_is_alive(status->serve.event))
		emstar_log_failure(status->name, EMSTAR_ACTION_PUBLISH, err);
}

/* Publishes a change that has no caller to return an error to, and logs any failure. */
static void publish_or_log(struct status *status, bool may_hold)
{
	int err = publish(status, may_hold);

	if (err && emstar_event_is_alive(status->serve.event))
		publish_what_fits(status);
	log_new_error(status, err);
}

static void publish_held_text(struct emstar_change *held_change)
{
	struct status *status = emstar_container_of(held_change, struct status, held_change);
	int err;

	emstar_list_remove(&held_change->node);
	emstar_timer_reset(status->text_timer, EMSTAR_FOREVER);
	err = send_views(status, status->held, NULL, status->held_time);
	if (err) {
		emstar_buf_reset(status->held);
		send_views(status, status->held, NULL, status->held_time);
	}
	log_new_error(status, err);
}

static int text_is_due(struct emstar_event *timer, void *data)
{
	struct status *status = data;

	publish_held_text(&status->held_change);
	return EMSTAR_RENEW;
}

static void mark_changed(struct status *status)
{
	if (!emstar_list_empty(&status->change.node))
		return;
	emstar_loop_context_add_change(status->serve.context, &status->change);
	emstar_notify_raise(status->notify);
}

static void update(struct status *status, bool may_hold)
{
	struct emstar_event *event = status->serve.event;

	if (status->printing) {
		mark_changed(status);
		return;
	}
	emstar_composite_hold(event);
	publish_or_log(status, may_hold);
	emstar_composite_drop(event);
}

static void publish_change(struct emstar_change *change)
{
	update(emstar_container_of(change, struct status, change), false);
}

static int round_ended(struct emstar_event *notify, void *data)
{
	struct status *status = data;

	if (!emstar_list_empty(&status->change.node))
		update(status, true);
	return EMSTAR_RENEW;
}

/*
 * Publishes the last value of a status that is ending. ->print cannot be called, because its data
 * may have been freed. If a change is unpublished, the value is emptied, so that readers do not
 * mistake the old value for the last.
 */
static void publish_last(struct status *status)
{
	struct emstar_server *server = status->serve.server;

	/* A module that fails as it starts leaves a kept status as it found it. */
	if (!server || (server->keep.first && emstar_server_is_leaving(server))) {
		emstar_list_remove(&status->held_change.node);
		return;
	}
	if (status->printing || !emstar_list_empty(&status->change.node)) {
		emstar_list_remove(&status->held_change.node);
		emstar_server_publish_views(server, "", 0, status->binary ? "" : NULL, 0);
		emstar_log(EMSTAR_LOG_WARNING, "%s: ended with a change unpublished, so %s",
			   status->name,
			   "its last value is empty; publish it, or quit the loop, before it ends");
	} else if (!emstar_list_empty(&status->held_change.node)) {
		publish_held_text(&status->held_change);
	}
}

static void on_process_exit(struct emstar_exit_hook *hook)
{
	publish_last(emstar_container_of(hook, struct status, exit));
}

static int call_write(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct status *status = emstar_container_of(serve, struct status, serve);
	int verdict = status->write(serve->event, msg, emstar_event_get_data(serve->event));

	if (verdict == EMSTAR_RENEW || verdict == EMSTAR_DONE)
		emstar_status_notify(serve->event);
	return verdict;
}

static int create_device(struct status *status, const struct emstar_status_opts *opts)
{
	struct emstar_server_opts device = {
		EMSTAR_SERVE_OPTS(opts),
		.kind = EMSTAR_STATUS,
		.flags = opts->flags,
		.type = opts->type,
		.max_size = opts->max_size,
		.schema = opts->schema,
		.request_schema = opts->request_schema,
	};
	int err = print_views(status);

	if (!emstar_event_is_alive(status->serve.event))
		return -ECANCELED;
	if (err == -EMSGSIZE)
		return emstar_log_bad_options(
			opts->name, err,
			"the first value is longer than max_size; shorten it, or raise max_size");
	if (err) {
		emstar_log_failure(opts->name, EMSTAR_ACTION_CREATE, err);
		return err;
	}
	device.time = status->time;
	device.text = emstar_buf_data(status->text);
	device.text_len = emstar_buf_len(status->text);
	if (status->binary) {
		device.binary = emstar_buf_data(status->binary);
		device.binary_len = emstar_buf_len(status->binary);
	}
	return emstar_serve_create(&status->serve, &device);
}

static int add_text_timer(struct status *status, const struct emstar_status_opts *opts)
{
	struct emstar_event *event = status->serve.event;
	int err = emstar_serve_buf_new(opts->max_size, &status->held);

	if (err)
		return err;
	status->text_interval = opts->text_interval;
	return emstar_timer_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(timer, .event = EMSTAR_OUTPUT_OF(event),
					    .interval = EMSTAR_FOREVER, .handler = text_is_due,
					    .data = status),
				&status->text_timer);
}

static int add_binary(struct status *status, const struct emstar_status_opts *opts)
{
	if (!opts->schema)
		return emstar_serve_buf_new(opts->max_size, &status->binary);
	return emstar_buf_new(EMSTAR_SIZE_MAX, &status->binary) ?:
		       emstar_buf_reserve(status->binary, status->value_size);
}

static int status_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_status_opts *opts = arg;
	struct status *status = state;
	int err;

	emstar_list_init(&status->change.node);
	status->change.publish = publish_change;
	emstar_list_init(&status->held_change.node);
	status->held_change.publish = publish_held_text;
	status->print = opts->print;
	status->pack = opts->pack;
	status->value = opts->value;
	status->value_size = opts->schema ? opts->schema->size : 0;
	status->write = opts->write;
	status->serve.request = opts->write ? call_write : NULL;
	status->serve.notice = opts->notice;
	status->serve.batch = opts->batch;
	status->name = strdup(opts->name);
	err = status->name ? emstar_serve_init(&status->serve, event) : -ENOMEM;
	if (err)
		return err;
	emstar_exit_hook_add(&status->exit, event, on_process_exit);
	err = emstar_serve_buf_new(opts->max_size, &status->text);
	if (!err && (opts->pack || opts->value))
		err = add_binary(status, opts);
	if (!err && opts->text_interval)
		err = add_text_timer(status, opts);
	if (!err)
		err = emstar_notify_add(emstar_event_get_loop(event),
					EMSTAR_OPTS(notify, .event = EMSTAR_OUTPUT_OF(event),
						    .handler = round_ended, .data = status),
					&status->notify);
	return err ?: create_device(status, opts);
}

static void status_destroy(struct emstar_event *event, void *state)
{
	struct status *status = state;

	if (!emstar_loop_is_inherited(emstar_event_get_loop(event)))
		publish_last(status);
	emstar_exit_hook_remove(&status->exit);
	emstar_list_remove(&status->held_change.node);
	emstar_list_remove(&status->change.node);
	emstar_serve_destroy(&status->serve);
}

static void status_release(void *state)
{
	struct status *status = state;

	emstar_serve_release(&status->serve);
	emstar_buf_free(status->text);
	emstar_buf_free(status->binary);
	emstar_buf_free(status->held);
	free(status->name);
}

static const struct emstar_event_kind status_kind = {
	.size = sizeof(status_kind),
	.name = "status",
	.state_size = sizeof(struct status),
	.init = status_init,
	.destroy = status_destroy,
	.release = status_release,
};

static const char *find_view_error(const struct emstar_status_opts *opts)
{
	if (opts->schema)
		return !opts->pack == !opts->value ? "with a schema, give either value or pack" :
						     NULL;
	if (opts->value)
		return "a value needs a schema; give one";
	if (!opts->print)
		return "it has no print handler; give one";
	return !opts->pack != !(opts->type && *opts->type) ? "give both type and pack, or neither" :
							     NULL;
}

int emstar_status_add(struct emstar_loop *loop, const struct emstar_status_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_status_opts opts;
	int err = emstar_opts_read(&opts, given);
	const char *mistake;

	if (err || opts.reserved)
		return err ?: -E2BIG;
	mistake = find_view_error(&opts);
	if (mistake)
		return emstar_log_bad_options(opts.name, -EINVAL, mistake);
	if (opts.flags & ~(EMSTAR_DEV_PASSIVE | EMSTAR_DEV_BYTES | EMSTAR_SERVE_FLAGS))
		return emstar_log_bad_options(opts.name, -EINVAL, EMSTAR_BAD_FLAGS);
	if (opts.text_interval < 0)
		return emstar_log_bad_options(opts.name, -EINVAL,
					      "text_interval is negative; give 0 for none");
	return emstar_kind_add(loop, &status_kind, opts.name, opts.event, &opts, opts.data, ref);
}

int emstar_status_notify(struct emstar_event *event)
{
	struct status *status = emstar_composite_get_state(event, &status_kind);

	if (!status)
		return emstar_kind_mismatch(event);
	mark_changed(status);
	return 0;
}

int emstar_status_publish(struct emstar_event *event)
{
	struct status *status = emstar_composite_get_state(event, &status_kind);
	int err;

	if (!status)
		return emstar_kind_mismatch(event);
	if (status->printing)
		return -EBUSY;
	emstar_composite_hold(event);
	err = publish(status, false);
	emstar_composite_drop(event);
	return err;
}

/*
 * As emstar_status_notify(), but publishes at once. It is for the library's own devices, which
 * cannot know whether the round will be finished.
 */
void emstar_status_refresh(struct emstar_event *event)
{
	struct status *status = emstar_composite_get_state(event, &status_kind);

	if (status)
		update(status, false);
}

int emstar_status_set_time(struct emstar_event *event, int64_t time)
{
	struct status *status = emstar_composite_get_state(event, &status_kind);

	if (!status)
		return emstar_kind_mismatch(event);
	if (time < EMSTAR_TIME_MIN)
		return -EINVAL;
	status->time = time;
	return 0;
}

int emstar_status_reply(struct emstar_event *event, struct emstar_label label, int error)
{
	struct status *status = emstar_composite_get_state(event, &status_kind);

	if (!status)
		return emstar_kind_mismatch(event);
	if (!status->write || !status->serve.server)
		return -EINVAL;
	if (!error)
		mark_changed(status);
	return emstar_serve_reply(&status->serve, label, error, NULL, 0);
}
