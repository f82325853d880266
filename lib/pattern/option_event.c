// SPDX-License-Identifier: MIT
/*
 * An option as an event. Changes wait in a queue and are made one at a time, and a worker thread
 * does their disk operations. While a write is in the queue, other writes wait in the kernel.
 */
#include <errno.h>
#include <stdlib.h>

#include <emstar/job.h>
#include <emstar/log.h>
#include <emstar/notify.h>

#include "base/list.h"
#include "base/memory.h"
#include "pattern/option.h"
#include "service/kind.h"
#include "service/serve.h"

#define QUEUE_MAX 1024
#define IN_PROGRESS 1

struct change {
	struct emstar_list link;
	struct emstar_cont cont;
	size_t len;
	char text[];
};

struct option {
	struct emstar_serve serve;
	struct emstar_option core;
	emstar_change_fn change;
	int verdict; /* what the last call of ->change returned */
	struct emstar_list queue; /* the changes; only the first can be under way in ->core */
	size_t nr_changes;
	struct change *reserved; /* with locked memory, used for a change to an empty queue */
	struct emstar_event *notify; /* raised when the first change can go on */
	struct emstar_event *workers; /* exists, with its thread, only while saving */
	bool has_job; /* if so, the job owns the next two fields and core.store */
	bool work_done; /* the step's work is done, but ->core has not been given ->result */
	int result;
};

static struct change *first_change(const struct option *option)
{
	return emstar_container_of(option->queue.next, struct change, link);
}

static int add_change(struct option *option, struct emstar_text text, struct emstar_cont cont)
{
	bool fits = option->reserved && !option->nr_changes && text.len <= EMSTAR_PARAM_TEXT_MAX;
	struct change *change = fits ? option->reserved : malloc(sizeof(*change) + text.len);

	if (!change)
		return -ENOMEM;
	change->cont = cont;
	change->len = text.len;
	memcpy(change->text, text.data, text.len);
	emstar_list_append(&option->queue, &change->link);
	option->nr_changes++;
	return 0;
}

static struct emstar_cont remove_change(struct option *option)
{
	struct change *change = first_change(option);
	struct emstar_cont cont = change->cont;

	/* Through the head, so that the static analyzer sees that it no longer points here. */
	option->queue.next = change->link.next;
	emstar_list_remove(&change->link);
	option->nr_changes--;
	if (change != option->reserved)
		free(change);
	return cont;
}

/* The continuation may do anything, even make more changes or end the event. */
static void finish_change(struct option *option, int error)
{
	int verdict = error ? EMSTAR_RENEW : option->verdict;

	emstar_cont_call(remove_change(option), EMSTAR_LABEL_NIL,
			 &(struct emstar_result){ .error = error, .data = "" });
	emstar_apply_verdict(option->serve.event, verdict);
}

static int work(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	struct option *option = arg;

	/* The job's own result would be lost if the pool ended meanwhile. */
	option->result = emstar_option_work(&option->core);
	option->work_done = true;
	return 0;
}

/* Advances the first change by one step. If no job has done the step's work, it is done here. */
static void advance(struct option *option)
{
	struct emstar_option *core = &option->core;
	const struct change *change = first_change(option);
	bool work_done = option->work_done;

	option->work_done = false;
	if (core->step)
		emstar_option_advance(core, work_done ? option->result : emstar_option_work(core));
	else
		emstar_option_begin(core, (struct emstar_text){ change->text, change->len });
	/* A handler that ends the event empties the queue. */
	if (!core->step && option->nr_changes)
		finish_change(option, core->error);
}

static void process_queue(struct option *option);

/*
 * After a draft, the change handler is next, so go through ->notify, which a pause delays. The
 * later steps finish a change that the handler has already seen, and a pause must not delay its
 * answer.
 */
static void on_job_done(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *result, void *data)
{
	struct option *option = data;

	option->has_job = false;
	if (option->workers && option->core.step != EMSTAR_OPTION_DRAFT)
		process_queue(option);
	else
		emstar_notify_raise(option->notify);
}

static void start_job(struct option *option)
{
	struct emstar_event *event = option->serve.event;
	const struct emstar_cont cont = { .fn = on_job_done, .data = option };
	int err = 0;

	if (!option->workers)
		err = emstar_workers_add(emstar_event_get_loop(event),
					 EMSTAR_OPTS(workers, .event = EMSTAR_OUTPUT_OF(event),
						     .threads = 1),
					 &option->workers);
	if (!err)
		err = emstar_job_start(option->workers, work, option, cont, NULL);
	option->has_job = !err;
	if (!err)
		return;
	/*
	 * If no job can be started, a new change fails with -ENOMEM, and never with -EAGAIN, which
	 * would tell a writer to retry. A later step is done in this thread, because the file must
	 * end up with the current value.
	 */
	if (option->core.step == EMSTAR_OPTION_DRAFT)
		option->result = -ENOMEM;
	else
		option->result = emstar_option_work(&option->core);
	option->work_done = true;
	emstar_notify_raise(option->notify);
}

static void process_queue(struct option *option)
{
	if (option->has_job)
		return;
	if (option->nr_changes && (!option->core.step || option->work_done))
		advance(option);
	if (!emstar_should_continue(option->serve.event))
		return;
	if (option->core.step)
		start_job(option);
	else if (option->nr_changes)
		emstar_notify_raise(option->notify);
	else
		emstar_event_destroy(option->workers);
}

static int on_notify(struct emstar_event *notify, void *option)
{
	process_queue(option);
	return EMSTAR_RENEW;
}

static int call_change(struct emstar_event *event, const struct emstar_scalar *value, void *data)
{
	struct option *option = data;

	if (option->change && emstar_event_is_alive(event))
		option->verdict = option->change(event, value, emstar_event_get_data(event));
	return emstar_event_is_alive(event) ? option->verdict : -ECANCELED;
}

static void answer_write(struct emstar_label write, struct emstar_label you,
			 const struct emstar_result *result, void *data)
{
	struct emstar_serve *serve = data;
	int err;

	emstar_serve_reply(serve, write, result->error, NULL, 0);
	err = emstar_should_continue(serve->event) ? emstar_serve_set_paused(serve, false) : 0;
	if (!err)
		return;
	emstar_log(EMSTAR_LOG_ERROR, "%s: ended, as its writes cannot be received: %s",
		   emstar_event_get_name(serve->event), strerror(-err));
	emstar_event_destroy(serve->event);
}

static int queue_write(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct option *option = emstar_container_of(serve, struct option, serve);
	const struct emstar_cont cont = { .fn = answer_write, .data = serve, .me = msg->label };
	int err = add_change(option, (struct emstar_text){ msg->data, msg->len }, cont);

	if (err)
		return err;
	/* If this fails, the next write joins the queue, which does no harm. */
	emstar_serve_set_paused(serve, true);
	emstar_notify_raise(option->notify);
	return EMSTAR_DEFER;
}

static int take_write(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct option *option = emstar_container_of(serve, struct option, serve);
	int err = emstar_option_change(&option->core, (struct emstar_text){ msg->data, msg->len });

	if (err)
		return err;
	return option->verdict == EMSTAR_RENEW ? EMSTAR_RENEW : EMSTAR_DONE;
}

static int reserve_change(struct option *option)
{
	if (!emstar_should_reserve())
		return 0;
	option->reserved = malloc(sizeof(*option->reserved) + EMSTAR_PARAM_TEXT_MAX);
	return option->reserved ? 0 : -ENOMEM;
}

static int option_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_option_opts *opts = arg;
	bool saved = opts->flags & EMSTAR_OPTION_SAVED;
	struct emstar_server_opts device;
	struct option *option = state;
	int err;

	emstar_list_init(&option->queue);
	option->change = opts->change;
	option->core.change = call_change;
	option->core.event = event;
	option->core.data = option;
	option->serve.request = saved ? queue_write : take_write;
	option->serve.batch = saved ? 1 : 0;
	err = emstar_serve_init(&option->serve, event) ?: reserve_change(option);
	if (!err)
		err = emstar_notify_add(emstar_event_get_loop(event),
					EMSTAR_OPTS(notify, .event.parent = event,
						    .handler = on_notify, .data = option),
					&option->notify);
	if (!err)
		err = emstar_option_init(&option->core, opts, &device);
	if (!err && !emstar_apply_verdict(event, option->verdict))
		err = -ECANCELED;
	if (!err)
		err = emstar_serve_create(&option->serve, &device);
	option->core.server = option->serve.server;
	return err;
}

/*
 * Finishes a change that the handler has accepted, and cancels the rest, because the handler can no
 * longer be called.
 */
static void end_changes(struct option *option)
{
	struct emstar_option *core = &option->core;

	if (core->step == EMSTAR_OPTION_DRAFT)
		emstar_option_file_discard(&core->store);
	while (core->step && core->step != EMSTAR_OPTION_DRAFT && !core->changing)
		advance(option);
	while (option->nr_changes)
		finish_change(option, -ECANCELED);
}

/*
 * The job has ended by now. The device is removed only after the file is up to date, so that the
 * next server to take the name loads the right value.
 */
static void option_destroy(struct emstar_event *event, void *state)
{
	struct option *option = state;

	if (!emstar_loop_is_inherited(emstar_event_get_loop(event)))
		end_changes(option);
	emstar_serve_destroy(&option->serve);
}

static void option_release(void *state)
{
	struct option *option = state;

	while (option->nr_changes)
		remove_change(option);
	free(option->reserved);
	emstar_serve_release(&option->serve);
	emstar_option_release(&option->core);
}

static const struct emstar_event_kind option_kind = {
	.size = sizeof(option_kind),
	.name = "option",
	.state_size = sizeof(struct option),
	.init = option_init,
	.destroy = option_destroy,
	.release = option_release,
};

int emstar_option_add(struct emstar_loop *loop, const struct emstar_option_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_option_opts opts;
	int err = emstar_option_read_opts(&opts, given);

	if (err)
		return err;
	return emstar_kind_add(loop, &option_kind, opts.name, opts.event, &opts, opts.data, ref);
}

const struct emstar_scalar *emstar_option_get_value(const struct emstar_event *event)
{
	const struct option *option = emstar_composite_get_state(event, &option_kind);

	return option ? &option->core.value : &emstar_scalar_none;
}

static int find_option(struct emstar_event *event, const char *text, struct option **option)
{
	*option = emstar_composite_get_state(event, &option_kind);
	if (!*option)
		return emstar_kind_mismatch(event);
	if (!text)
		return -EINVAL;
	return emstar_should_continue(event) ? 0 : -ECHILD;
}

int emstar_option_submit(struct emstar_event *event, const char *text, struct emstar_cont cont)
{
	struct option *option;
	int err = find_option(event, text, &option);

	if (err)
		return err;
	if (option->nr_changes >= QUEUE_MAX)
		return -EAGAIN;
	return add_change(option, emstar_text_of(text), cont) ?:
								emstar_notify_raise(option->notify);
}

static void save_outcome(struct emstar_label me, struct emstar_label you,
			 const struct emstar_result *result, void *outcome)
{
	*(int *)outcome = result->error;
}

int emstar_option_set(struct emstar_event *event, const char *text)
{
	int outcome = IN_PROGRESS;
	struct option *option;
	int err = find_option(event, text, &option);

	if (err)
		return err;
	if (option->core.changing)
		return -EBUSY;
	err = add_change(option, emstar_text_of(text),
			 (struct emstar_cont){ .fn = save_outcome, .data = &outcome });
	if (err)
		return err;
	emstar_composite_hold(event);
	/* This waits for the job, if there is one. */
	emstar_event_destroy(option->workers);
	while (outcome == IN_PROGRESS && emstar_should_continue(event))
		advance(option);
	emstar_composite_drop(event);
	return outcome == IN_PROGRESS ? -ECHILD : outcome;
}
