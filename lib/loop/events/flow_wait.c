// SPDX-License-Identifier: MIT
/*
 * A flow's waits for times, fds, conditions and calls. Each sets the status to -ETIMEDOUT and the
 * wake-up to its deadline; whatever happens sooner replaces both.
 */
#include <stdlib.h>

#include "base/opts.h"
#include "loop/events/flow.h"
#include "loop/kind.h"

static int64_t deadline_of(const struct emstar_flow *flow, int64_t timeout)
{
	return emstar_time_add(emstar_loop_now(flow->event.loop), timeout > 0 ? timeout : 0);
}

static void time_out_at(struct emstar_flow *flow, int64_t deadline)
{
	emstar_flow_set_status(flow, -ETIMEDOUT);
	emstar_flow_wake_at(flow, deadline);
}

void emstar_flow_await_time(struct emstar_event *event, ptrdiff_t place, int64_t time)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (!emstar_flow_suspend(flow, place))
		return;
	emstar_flow_set_status(flow, 0);
	emstar_flow_wake_at(flow, time);
}

static int on_fd(struct emstar_event *watch, int fd, uint32_t revents, void *data)
{
	struct emstar_flow *flow = data;

	/* The ready queue of this priority is being served, so the flow can join it at once. */
	if (watch->priority == flow->event.priority)
		emstar_event_make_ready(&flow->event);
	emstar_flow_wake(flow, revents);
	return EMSTAR_DONE;
}

void emstar_flow_await_fd(struct emstar_event *event, ptrdiff_t place, int fd, uint32_t events,
			  int64_t timeout)
{
	struct emstar_flow *flow = emstar_to_flow(event);
	int err = -ENOMEM;

	if (!emstar_flow_suspend(flow, place))
		return;
	if (emstar_flow_need_extra(flow))
		err = emstar_fd_add(event->loop,
				    EMSTAR_OPTS(fd, .event.priority = event->priority, .fd = fd,
						.events = events, .handler = on_fd, .data = flow),
				    &flow->extra->watch);
	if (err)
		emstar_flow_wake(flow, err);
	else
		time_out_at(flow, deadline_of(flow, timeout));
}

static int condition_init(struct emstar_event *event, void *waiters, const void *arg)
{
	emstar_list_init(waiters);
	return 0;
}

static void wake_waiters(struct emstar_event *event, void *state)
{
	struct emstar_list *waiters = state;

	while (!emstar_list_empty(waiters)) {
		struct emstar_flow_extra *extra =
			emstar_container_of(waiters->next, struct emstar_flow_extra, waiter);

		emstar_list_remove(&extra->waiter);
		emstar_flow_wake(extra->flow, 0);
	}
}

static const struct emstar_event_kind condition_kind = {
	.size = sizeof(condition_kind),
	.name = "condition",
	.state_size = sizeof(struct emstar_list),
	.init = condition_init,
	.destroy = wake_waiters,
};

int emstar_condition_add(struct emstar_loop *loop, const struct emstar_condition_opts *given,
			 struct emstar_event **ref)
{
	struct emstar_condition_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	return emstar_composite_add(
		loop, EMSTAR_OPTS(composite, .event = opts.event, .kind = &condition_kind), ref);
}

int emstar_condition_signal(struct emstar_event *condition)
{
	struct emstar_list *waiters = emstar_composite_get_state(condition, &condition_kind);

	if (!waiters)
		return emstar_kind_mismatch(condition);
	wake_waiters(condition, waiters);
	return 0;
}

void emstar_flow_set_timeout(struct emstar_event *event, int64_t timeout)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (emstar_flow_need_extra(flow))
		flow->extra->deadline = deadline_of(flow, timeout);
}

void emstar_flow_pass_condition(struct emstar_event *flow)
{
	emstar_flow_set_status(emstar_to_flow(flow), 0);
}

static int check_condition(const struct emstar_flow *flow, const struct emstar_event *condition)
{
	if (!emstar_composite_get_state(condition, &condition_kind))
		return emstar_kind_mismatch(condition);
	if (condition->loop != flow->event.loop)
		return -EINVAL;
	if (!flow->has_extra)
		return -ENOMEM;
	return flow->extra->deadline <= emstar_loop_now(flow->event.loop) ? -ETIMEDOUT : 0;
}

/* Called when the flow's test is false. Returns whether to wait and then test again. */
bool emstar_flow_await_condition(struct emstar_event *event, ptrdiff_t place,
				 struct emstar_event *condition)
{
	struct emstar_flow *flow = emstar_to_flow(event);
	int err = check_condition(flow, condition);

	if (err && !event->dead && !flow->cancel_pending) {
		emstar_flow_set_status(flow, err);
		return false;
	}
	if (emstar_flow_suspend(flow, place)) {
		emstar_list_append(emstar_composite_get_state(condition, &condition_kind),
				   &flow->extra->waiter);
		time_out_at(flow, flow->extra->deadline);
	}
	return true;
}

static int keep_result(struct emstar_flow_extra *extra, const struct emstar_result *result)
{
	if (result->len && result->len >= extra->value_room) {
		char *value = realloc(extra->value, result->len + 1);

		if (!value)
			return -ENOMEM;
		extra->value = value;
		extra->value_room = result->len + 1;
	}
	extra->result = *result;
	extra->result.data = "";
	if (result->len) {
		extra->result.data = memcpy(extra->value, result->data, result->len);
		extra->value[result->len] = '\0';
	}
	extra->call = EMSTAR_FLOW_CALL_ANSWERED;
	return result->error;
}

/* The flow counts as running, so that a handler which destroys it can still use it and its data. */
static void call_progress(struct emstar_flow *flow, const struct emstar_result *result)
{
	struct emstar_event *event = &flow->event;
	bool was_running = event->running, was_cancelled = flow->cancelled;

	event->running = true;
	event->loop->callbacks++;
	flow->extra->progress(event, result, flow->extra->data);
	event->loop->callbacks--;
	if (was_running)
		return;
	event->running = false;
	if (event->dead)
		emstar_flow_ops.release(event);
	else if (flow->cancelled && !was_cancelled)
		emstar_flow_wake(flow, -ECANCELED);
}

/* A callee may call this from anywhere, even from within the flow, so the flow resumes later. */
static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	struct emstar_flow_extra *extra = data;
	bool awaited = extra->call == EMSTAR_FLOW_CALL_AWAITED && me.value == extra->me.value;

	if (result->flags & EMSTAR_RESULT_PROGRESS) {
		if (awaited && extra->progress)
			call_progress(extra->flow, result);
		return;
	}
	if (awaited) {
		extra->call = EMSTAR_FLOW_CALL_NONE;
		emstar_flow_wake(extra->flow, keep_result(extra, result));
	}
	emstar_flow_drop_extra(extra);
}

/* A xorshift generator: it visits every value but 0 before it repeats. */
static struct emstar_label next_label(const struct emstar_flow_extra *extra)
{
	uint64_t x = extra->me.value ? extra->me.value : (uintptr_t)extra;

	x ^= x << 13;
	x ^= x >> 7;
	return (struct emstar_label){ x ^ (x << 17) };
}

/* Returns whether to start the call. */
bool emstar_flow_open_call(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (event->dead || flow->cancel_pending || !emstar_flow_need_extra(flow))
		return false;
	flow->extra->call = EMSTAR_FLOW_CALL_OPEN;
	return true;
}

struct emstar_cont emstar_flow_cont(struct emstar_event *event, emstar_flow_progress_fn progress)
{
	struct emstar_flow_extra *extra;

	if (emstar_event_check(event, EMSTAR_TYPE_FLOW) || !emstar_to_flow(event)->has_extra)
		return (struct emstar_cont){ 0 };
	extra = emstar_to_flow(event)->extra;
	if (extra->call != EMSTAR_FLOW_CALL_OPEN)
		return (struct emstar_cont){ 0 };
	extra->call = EMSTAR_FLOW_CALL_AWAITED;
	extra->issued = true;
	extra->holds++;
	extra->me = next_label(extra);
	extra->progress = progress;
	return (struct emstar_cont){ .fn = on_result, .me = extra->me, .data = extra };
}

/*
 * Drops the hold for the final result if the call failed to start. Returns 0 if the call is, or
 * was, under way.
 */
static int close_call(struct emstar_flow_extra *extra, int started)
{
	bool issued = extra->issued;

	extra->issued = false;
	if (issued && started >= 0)
		return 0;
	extra->holds -= issued;
	extra->call = EMSTAR_FLOW_CALL_NONE;
	return started < 0 ? started : -EINVAL;
}

void emstar_flow_await_call(struct emstar_event *event, ptrdiff_t place, int started,
			    int64_t timeout)
{
	struct emstar_flow *flow = emstar_to_flow(event);
	int err = flow->has_extra ? close_call(flow->extra, started) : -ENOMEM;

	if (!emstar_flow_suspend(flow, place))
		return;
	if (err)
		emstar_flow_wake(flow, err);
	else if (flow->extra->call == EMSTAR_FLOW_CALL_AWAITED)
		time_out_at(flow, deadline_of(flow, timeout));
}

const struct emstar_result *emstar_flow_get_result(const struct emstar_event *event)
{
	const struct emstar_flow_extra *extra;

	if (emstar_event_check(event, EMSTAR_TYPE_FLOW) || !emstar_to_flow(event)->has_extra)
		return NULL;
	extra = emstar_to_flow(event)->extra;
	return extra->call == EMSTAR_FLOW_CALL_ANSWERED ? &extra->result : NULL;
}
