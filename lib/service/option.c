// SPDX-License-Identifier: MIT
/* An option as an event, which saves on a worker thread. */
#include <errno.h>
#include <stdlib.h>

#include <emstar/job.h>

#include "dev/option.h"
#include "service/kind.h"
#include "service/serve.h"

struct option {
	struct emstar_serve serve;
	struct emstar_option core;
	emstar_change_fn change;
	int verdict; /* that of the last call of ->change */
	struct emstar_event *workers; /* only while there is saving to do, as is its thread */
	char *saving; /* while it is not NULL, this and the core's store are the job's */
};

static void start_saving(struct option *option);

static int save(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	struct option *option = arg;

	return emstar_store_save(&option->core.store, option->saving);
}

static void on_saved(struct emstar_label me, struct emstar_label you,
		     const struct emstar_result *result, void *data)
{
	struct option *option = data;
	bool changed = option->core.unsaved;

	free(option->saving);
	option->saving = NULL;
	if (!emstar_event_is_alive(option->serve.event)) {
		option->core.unsaved = changed || result->error;
		return;
	}
	if (result->error)
		emstar_option_save_failed(&option->core, result->error);
	if (changed)
		start_saving(option);
	else
		emstar_event_destroy(option->workers);
}

static int start_job(struct option *option)
{
	struct emstar_event *event = option->serve.event;
	int err = 0;

	if (!option->workers)
		err = emstar_workers_add(emstar_event_get_loop(event),
					 EMSTAR_OPTS(workers, .event.parent = event, .threads = 1),
					 &option->workers);
	if (err)
		return err;
	return emstar_job_start(option->workers, save, option,
				(struct emstar_cont){ .fn = on_saved, .data = option }, NULL);
}

static void start_saving(struct option *option)
{
	if (!option->core.unsaved || option->saving)
		return;
	option->saving = strdup(option->core.value.text);
	if (option->saving && !start_job(option)) {
		option->core.unsaved = false;
		return;
	}
	/* With no thread to be had, it is better to hold up the loop than to lose the value. */
	free(option->saving);
	option->saving = NULL;
	emstar_option_save(&option->core);
}

static int call_change(struct emstar_event *event, const struct emstar_scalar *value, void *data)
{
	struct option *option = data;

	if (emstar_event_is_alive(event))
		option->verdict = option->change(event, value, emstar_event_get_data(event));
	return emstar_event_is_alive(event) ? option->verdict : -ECANCELED;
}

static int change(struct option *option, struct emstar_text text)
{
	int err = emstar_option_change(&option->core, text);

	if (!err)
		start_saving(option);
	return err;
}

static int take_write(struct emstar_serve *serve, const struct emstar_msg *msg)
{
	struct option *option = emstar_container_of(serve, struct option, serve);
	int err = change(option, (struct emstar_text){ msg->data, msg->len });

	if (err)
		return err;
	return option->verdict == EMSTAR_RENEW ? EMSTAR_RENEW : EMSTAR_DONE;
}

static int option_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_option_opts *opts = arg;
	struct emstar_server_opts device;
	struct option *option = state;
	int err;

	option->change = opts->change;
	option->core.change = opts->change ? call_change : NULL;
	option->core.event = event;
	option->core.data = option;
	option->serve.request = take_write;
	err = emstar_serve_init(&option->serve, event);
	if (!err)
		err = emstar_option_init(&option->core, opts, &device);
	if (!err && !emstar_obey(event, option->verdict))
		err = -ECANCELED;
	if (!err)
		err = emstar_serve_create(&option->serve, &device);
	option->core.server = option->serve.server;
	return err;
}

/* The job is over by now. The name stays taken until the file is right for the next to take it. */
static void option_destroy(struct emstar_event *event, void *state)
{
	struct option *option = state;

	if (!emstar_loop_is_inherited(emstar_event_get_loop(event)))
		emstar_option_save(&option->core);
	emstar_serve_destroy(&option->serve);
}

static void option_release(void *state)
{
	struct option *option = state;

	emstar_serve_release(&option->serve);
	emstar_option_release(&option->core);
	free(option->saving);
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

int emstar_option_set(struct emstar_event *event, const char *text)
{
	struct option *option = emstar_composite_get_state(event, &option_kind);
	int err;

	if (!option)
		return emstar_kind_mismatch(event);
	if (!text)
		return -EINVAL;
	emstar_composite_hold(event);
	err = change(option, emstar_text_of(text));
	if (!err)
		emstar_obey(event, option->verdict);
	emstar_composite_drop(event);
	return err;
}
