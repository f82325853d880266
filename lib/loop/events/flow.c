// SPDX-License-Identifier: MIT
/* The life of a flow, and its stack of sub-flows. What else it can wait for is in flow_wait.c. */
#include <stdlib.h>

#include <emstar/log.h>

#include "base/opts.h"
#include "loop/events/flow.h"

#define MAX_DEPTH 1024

static struct emstar_heap *heap_of(struct emstar_loop *loop)
{
	return &loop->clocks.lines[EMSTAR_CLOCK_MONOTONIC].timers;
}

static struct emstar_flow_annex *new_annex(emstar_flow_fn fn, void *data)
{
	struct emstar_flow_annex *annex = calloc(1, sizeof(*annex));

	if (!annex)
		return NULL;
	annex->fn = fn;
	annex->data = data;
	annex->holds = 1;
	emstar_list_init(&annex->waiter);
	return annex;
}

static void attach_annex(struct emstar_flow *flow, struct emstar_flow_annex *annex)
{
	annex->flow = flow;
	flow->annex = annex;
	flow->has_annex = true;
}

struct emstar_flow_annex *emstar_flow_need_annex(struct emstar_flow *flow)
{
	if (!flow->has_annex) {
		struct emstar_flow_annex *annex = new_annex(flow->fn, flow->event.data);

		if (!annex)
			return NULL;
		attach_annex(flow, annex);
	}
	return flow->annex;
}

void emstar_flow_drop_annex(struct emstar_flow_annex *annex)
{
	if (--annex->holds)
		return;
	free(annex->callers);
	free(annex->value);
	free(annex);
}

void emstar_flow_set_status(struct emstar_flow *flow, int status)
{
	if (flow->has_annex)
		flow->annex->status = status;
	else
		flow->small_status = status;
}

static void leave_heap(struct emstar_flow *flow)
{
	if (flow->event.position != EMSTAR_NOT_IN_HEAP)
		emstar_heap_remove(heap_of(flow->event.loop), &flow->timer);
}

/* A time that has passed counts as now, so that a flow which yields goes behind what is due. */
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

/* As a notification is raised, so flows that wake each other cannot starve the rest. */
void emstar_flow_wake(struct emstar_flow *flow, int status)
{
	emstar_flow_set_status(flow, status);
	leave_heap(flow);
	if (emstar_list_empty(&flow->event.ready))
		emstar_list_append(&flow->event.loop->raised, &flow->event.ready);
	emstar_loop_changed(flow->event.loop);
}

/* The function is about to return, and not to end. Returns whether to set up its wait. */
bool emstar_flow_suspend(struct emstar_flow *flow, ptrdiff_t place)
{
	flow->waiting = true;
	flow->place = place;
	if (flow->event.dead)
		return false;
	if (flow->doomed)
		emstar_flow_wake(flow, -ECANCELED);
	return !flow->doomed;
}

static void give_up_wait(struct emstar_flow *flow)
{
	leave_heap(flow);
	if (!flow->has_annex)
		return;
	emstar_event_destroy(flow->annex->watch);
	emstar_list_remove(&flow->annex->waiter);
	if (flow->annex->call == EMSTAR_FLOW_CALL_AWAITED)
		flow->annex->call = EMSTAR_FLOW_CALL_NONE;
}

static int push(struct emstar_flow *flow, emstar_flow_fn fn, void *data)
{
	struct emstar_flow_annex *annex = emstar_flow_need_annex(flow);

	if (!annex)
		return -ENOMEM;
	if (annex->depth == MAX_DEPTH)
		return -ELOOP;
	if (annex->depth == annex->room) {
		uint16_t room = annex->room ? 2 * annex->room : 1;
		struct emstar_flow_frame *callers = reallocarray(annex->callers, room,
								 sizeof(*callers));

		if (!callers)
			return -ENOMEM;
		annex->callers = callers;
		annex->room = room;
	}
	annex->callers[annex->depth++] = (struct emstar_flow_frame){ annex->fn, annex->data,
								     flow->place, false };
	annex->fn = fn;
	annex->data = data;
	annex->status = 0;
	flow->place = 0;
	return 0;
}

static bool pop(struct emstar_flow *flow, int status)
{
	struct emstar_flow_frame *caller;

	if (!flow->has_annex || !flow->annex->depth)
		return false;
	caller = &flow->annex->callers[--flow->annex->depth];
	flow->annex->fn = caller->fn;
	flow->annex->data = caller->data;
	flow->annex->status = status;
	flow->place = caller->place;
	flow->doomed = caller->doomed;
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

	if (flow->has_annex && flow->annex->cont.fn) {
		flow->finished = true;
		flow->annex->status = err;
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
	if (flow->has_annex)
		return flow->annex->fn(&flow->event, flow->annex->data);
	return flow->fn(&flow->event, flow->event.data);
}

static int flow_fire(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	give_up_wait(flow);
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
	give_up_wait(emstar_to_flow(event));
	emstar_heap_unreserve(heap_of(event->loop));
}

static void flow_release(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (flow->has_annex) {
		struct emstar_result result = { .error = flow->finished ? flow->annex->status :
									  -ECANCELED };

		if (flow->started)
			result.flags |= EMSTAR_RESULT_DELIVERED;
		if (flow->finished && !flow->cancelled)
			result.flags |= EMSTAR_RESULT_ANSWERED;
		event->loop->callbacks++;
		if (!emstar_loop_forked(event->loop))
			emstar_cont_call(flow->annex->cont, EMSTAR_LABEL_NIL, &result);
		event->loop->callbacks--;
		emstar_flow_drop_annex(flow->annex);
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
	       struct emstar_flow_annex *annex, struct emstar_event **ref)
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
	if (annex)
		attach_annex(flow, annex);
	emstar_flow_wake_at(flow, 0);
	return 0;
}

int emstar_flow_add(struct emstar_loop *loop, const struct emstar_flow_opts *given,
		    struct emstar_event **ref)
{
	struct emstar_flow_annex *annex = NULL;
	struct emstar_flow_opts opts;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!loop || !opts.handler)
		return -EINVAL;
	if (opts.cont.fn) {
		annex = new_annex(opts.handler, opts.data);
		if (!annex)
			return -ENOMEM;
		annex->cont = opts.cont;
	}
	err = add(loop, &opts, annex, ref);
	if (err)
		free(annex);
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
	flow->doomed = true;
	for (int i = 0; flow->has_annex && i < flow->annex->depth; i++)
		flow->annex->callers[i].doomed = true;
	give_up_wait(flow);
	if (!event->running)
		emstar_flow_wake(flow, -ECANCELED);
	return 0;
}

bool emstar_flow_take_cancel(struct emstar_event *event)
{
	struct emstar_flow *flow = emstar_to_flow(event);

	if (!flow->doomed)
		return false;
	flow->doomed = false;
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
	return flow->has_annex ? flow->annex->status : flow->small_status;
}
