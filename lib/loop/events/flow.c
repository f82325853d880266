// SPDX-License-Identifier: MIT
/*
 * Creating, running and cancelling a flow, and its stack of sub-flows. The other things that a flow
 * can wait for are in flow_wait.c.
 */
#include <stdlib.h>

#include <emstar/log.h>

#include "base/opts.h"
#include "loop/events/flow.h"

#define MAX_DEPTH 1024

static struct emstar_heap *heap_of(struct emstar_loop *loop)
{
	return &loop->clocks.timelines[EMSTAR_CLOCK_MONOTONIC].timers;
}

static struct emstar_flow_extra *new_extra(emstar_flow_fn fn, void *data)
{
	struct emstar_flow_extra *extra = calloc(1, sizeof(*extra));

	if (!extra)
		return NULL;
	extra->fn = fn;
	extra->data = data;
	extra->holds = 1;
	emstar_list_init(&extra->waiter);
	return extra;
}

static void attach_extra(struct emstar_flow *flow, struct emstar_flow_extra *extra)
{
	extra->flow = flow;
	flow->extra = extra;
	flow->has_extra = true;
}

struct emstar_flow_extra *emstar_flow_need_extra(struct emstar_flow *flow)
{
	if (!flow->has_extra) {
		struct emstar_flow_extra *extra = new_extra(flow->fn, flow->event.data);

		if (!extra)
			return NULL;
		attach_extra(flow, extra);
	}
	return flow->extra;
}

void emstar_flow_drop_extra(struct emstar_flow_extra *extra)
{
	if (--extra->holds)
		return;
	free(extra->callers);
	free(extra->value);
	free(extra);
}

void emstar_flow_set_status(struct emstar_flow *flow, int status)
{
	if (flow->has_extra)
		flow->extra->status = status;
	else
		flow->small_status = status;
}

static void leave_heap(struct emstar_flow *flow)
{
	if (flow->event.position != EMSTAR_NOT_IN_HEAP)
		emstar_heap_remove(heap_of(flow->event.loop), &flow->timer);
}

/* A time in the past counts as now, so that a flow which yields runs after what is already due. */
void emstar_flow_wake_at(struct emstar_flow *flow, int64_t time)
{
	struct emstar_loop *loop = flow->event.loop;
	int64_t now;

	if (time == EMSTAR_FOREVER)
		return;
	now = emstar_loop_now(loop);
	emstar_heap_set(heap_of(loop), &flow->timer, time > now ? time : now);
	emstar_loop_changed(loop);
}

/*
 * The flow goes to the raised list, like a notification, so that flows which wake each other cannot
 * starve other events.
 */
void emstar_flow_wake(struct emstar_flow *flow, int status)
{
	emstar_flow_set_status(flow, status);
	leave_heap(flow);
	if (emstar_list_empty(&flow->event.ready))
		emstar_list_append(&flow->event.loop->raised, &flow->event.ready);
	emstar_loop_changed(flow->event.loop);
}

/*
 * The flow's function is about to return in order to wait. Returns whether the caller should set up
 * the wait.
 */
bool emstar_flow_suspend(struct emstar_flow *flow, ptrdiff_t place)
{
	flow->waiting = true;
	flow->place = place;
	if (flow->event.dead)
		return false;
	if (flow->cancel_pending)
		emstar_flow_wake(flow, -ECANCELED);
	return !flow->cancel_pending;
}

static void cancel_wait(struct emstar_flow *flow)
{
	leave_heap(flow);
	if (!flow->has_extra)
		return;
	emstar_event_destroy(flow->extra->watch);
	emstar_list_remove(&flow->extra->waiter);
	if (flow->extra->call == EMSTAR_FLOW_CALL_AWAITED)
		flow->extra->call = EMSTAR_FLOW_CALL_NONE;
}

static int push(struct emstar_flow *flow, emstar_flow_fn fn, void *data)
{
	struct emstar_flow_extra *extra = emstar_flow_need_extra(flow);

	if (!extra)
		return -ENOMEM;
	if (extra->depth == MAX_DEPTH)
		return -ELOOP;
	if (extra->depth == extra->room) {
		uint16_t room = extra->room ? 2 * extra->room : 1;
		struct emstar_flow_frame *callers = reallocarray(extra->callers, room,
								 sizeof(*callers));

		if (!callers)
			return -ENOMEM;
		extra->callers = callers;
		extra->room = room;
	}
	extra->callers[extra->depth++] = (struct emstar_flow_frame){ extra->fn, extra->data,
								     flow->place, false };
	extra->fn = fn;
	extra->data = data;
	extra->status = 0;
	flow->place = 0;
	return 0;
}

static bool pop(struct emstar_flow *flow, int status)
{
	struct emstar_flow_frame *caller;

	if (!flow->has_extra || !flow->extra->depth)
		return false;
	caller = &flow->extra->callers[--flow->extra->depth];
	flow->extra->fn = caller->fn;
	flow->extra->data = caller->data;
	flow->extra->status = status;
	flow->place = caller->place;
	flow->cancel_pending = caller->cancel_pending;
	return true;
}

void emstar_flow_await_subflow(struct emstar_event *event, ptrdiff_t place, emstar_flow_fn fn,
			       void *data)
{
	struct emstar_flow *flow = emstar_to_flow(event);
	int err;

	if (!emstar_flow_suspend(flow, place))
		return;
	err = fn ? push(flow, fn, data) : -EINVAL;
	if (err)
		emstar_flow_wake(flow, err);
	else
		flow->descending = true;
}

static int finish(struct emstar_flow *flow, int result)
{
	int err = flow->cancelled ? -ECANCELED : result < 0 ? result : 0;

	if (flow->has_extra && flow->extra->cont.fn) {
		flow->finished = true;
		flow->extra->status = err;
	} else if (err && err != -ECANCELED) {
		emstar_log(EMSTAR_LOG_ERROR, "%s: failed: %s", emstar_event_get_name(&flow->event),
			   strerror(-err));
	}
	return EMSTAR_DONE;
}

static int call_innermost(struct emstar_flow *flow)
{
	flow->started = true;
	flow->waiting = false;
	flow->descending = false;
	if (flow->has_extra)
		return flow->extra->fn(&flow->event, flow->extra->data);
	return flow->fn(&flow->event, flow->event.data);
}

static int flow_fire(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	cancel_wait(flow);
	if (flow->cancelled && !flow->started)
		return EMSTAR_DONE;
	for (;;) {
		int result = call_innermost(flow);

		if (event->dead || (flow->waiting && !flow->descending))
			return EMSTAR_RENEW;
		if (!flow->waiting && !pop(flow, result))
			return finish(flow, result);
	}
}

static void flow_stop(struct emstar_event *event)
{
	cancel_wait(emstar_to_flow(event));
	emstar_heap_unreserve(heap_of(event->loop));
}

static void flow_release(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (flow->has_extra) {
		struct emstar_result result = { .error = flow->finished ? flow->extra->status :
									  -ECANCELED };

		if (flow->started)
			result.flags |= EMSTAR_RESULT_DELIVERED;
		if (flow->finished && !flow->cancelled)
			result.flags |= EMSTAR_RESULT_ANSWERED;
		event->loop->callbacks++;
		if (!emstar_loop_forked(event->loop))
			emstar_cont_call(flow->extra->cont, EMSTAR_LABEL_NIL, &result);
		event->loop->callbacks--;
		emstar_flow_drop_extra(flow->extra);
	}
	emstar_event_free(event);
}

const struct emstar_event_ops emstar_flow_ops = {
	.name = "flow",
	.fire = flow_fire,
	.stop = flow_stop,
	.release = flow_release,
};

static int add(struct emstar_loop *loop, const struct emstar_flow_opts *opts,
	       struct emstar_flow_extra *extra, struct emstar_event **ref)
{
	int err = emstar_heap_reserve(heap_of(loop));
	struct emstar_event *event;
	struct emstar_flow *flow;

	if (err)
		return err;
	err = emstar_event_new(loop, EMSTAR_TYPE_FLOW, &opts->event, ref, &event);
	if (err) {
		emstar_heap_unreserve(heap_of(loop));
		return err;
	}
	event->data = opts->data;
	event->position = EMSTAR_NOT_IN_HEAP;
	flow = emstar_to_flow(event);
	memset((char *)flow + sizeof(*event), 0, sizeof(*flow) - sizeof(*event));
	flow->fn = opts->handler;
	if (extra)
		attach_extra(flow, extra);
	emstar_flow_wake_at(flow, 0);
	return 0;
}

int emstar_flow_add(struct emstar_loop *loop, const struct emstar_flow_opts *given,
		    struct emstar_event **ref)
{
	struct emstar_flow_extra *extra = NULL;
	struct emstar_flow_opts opts;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!loop || !opts.handler)
		return -EINVAL;
	if (opts.cont.fn) {
		extra = new_extra(opts.handler, opts.data);
		if (!extra)
			return -ENOMEM;
		extra->cont = opts.cont;
	}
	err = add(loop, &opts, extra, ref);
	if (err)
		free(extra);
	return err;
}

int emstar_flow_cancel(struct emstar_event *event)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_FLOW);
	struct emstar_flow *flow;

	if (err)
		return err;
	flow = emstar_to_flow(event);
	if (flow->cancelled)
		return -EALREADY;
	flow->cancelled = true;
	flow->cancel_pending = true;
	for (int i = 0; flow->has_extra && i < flow->extra->depth; i++)
		flow->extra->callers[i].cancel_pending = true;
	cancel_wait(flow);
	if (!event->running)
		emstar_flow_wake(flow, -ECANCELED);
	return 0;
}

bool emstar_flow_take_cancel(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (!flow->cancel_pending)
		return false;
	flow->cancel_pending = false;
	emstar_flow_set_status(flow, -ECANCELED);
	return true;
}

ptrdiff_t emstar_flow_get_place(const struct emstar_event *flow)
{
	return emstar_to_flow(flow)->place;
}

int emstar_flow_get_status(const struct emstar_event *event)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_FLOW);
	const struct emstar_flow *flow;

	if (err)
		return err;
	flow = emstar_to_flow(event);
	return flow->has_extra ? flow->extra->status : flow->small_status;
}
