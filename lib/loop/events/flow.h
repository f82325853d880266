/* SPDX-License-Identifier: MIT */
/* The private state of a flow, shared by flow.c and flow_wait.c. */
#ifndef EMSTAR_LOOP_EVENTS_FLOW_H
#define EMSTAR_LOOP_EVENTS_FLOW_H

#include <emstar/flow.h>

#include "loop/events/timer.h"

/* A function that waits for the end of its sub-flow. */
struct emstar_flow_frame {
	emstar_flow_fn fn;
	void *data;
	int32_t place;
	bool cancel_pending;
};

enum emstar_flow_call {
	EMSTAR_FLOW_CALL_NONE,
	EMSTAR_FLOW_CALL_OPEN, /* emstar_flow_cont() may be called */
	EMSTAR_FLOW_CALL_AWAITED, /* ->me is valid */
	EMSTAR_FLOW_CALL_ANSWERED, /* ->result is valid */
};

/*
 * The state that a flow needs for anything other than sleeping, allocated on first use. It outlives
 * the flow until each callee has given its final result, so that the label of a late result can
 * always be checked.
 */
struct emstar_flow_extra {
	struct emstar_flow *flow;
	emstar_flow_fn fn; /* the innermost function */
	void *data;
	struct emstar_flow_frame *callers;
	uint16_t depth, room;
	int status;
	struct emstar_cont cont;

	struct emstar_event *watch; /* the fd event that the flow waits for */
	struct emstar_list waiter; /* in a condition's list of waiters */
	int64_t deadline; /* of the wait for a condition */

	struct emstar_label me;
	emstar_flow_progress_fn progress;
	struct emstar_result result;
	char *value;
	size_t value_room;
	uint32_t holds; /* one for the flow, and one for each final result to come */
	uint8_t call;
	bool issued; /* the call being started has taken its continuation */
};

/*
 * A flow is itself an entry in the timer heap, so sleeps and timeouts need no allocation and cannot
 * fail. The flow's own fields overlay the timer's fields that the heap does not use.
 */
struct emstar_flow {
	union {
		struct emstar_timer timer;
		struct {
			struct emstar_event event;
			union {
				emstar_flow_fn fn;
				struct emstar_flow_extra *extra; /* if ->has_extra */
			};
			int32_t place; /* where the innermost function resumes */
			int16_t small_status; /* the status, while there is no ->extra */
			bool has_extra : 1;
			bool started : 1;
			bool waiting : 1; /* the function returned to wait, not to end */
			bool descending : 1; /* it returned to start a sub-flow */
			bool cancelled : 1;
			bool cancel_pending : 1; /* the innermost function has not been told yet */
			bool finished : 1; /* the body has returned, and the status is its result */
		};
	};
};

_Static_assert(offsetof(struct emstar_flow, small_status) + sizeof(int16_t) + 1 <=
		       offsetof(struct emstar_timer, order),
	       "the heap leaves a flow's fields alone");
_Static_assert(sizeof(struct emstar_flow) <= EMSTAR_EVENT_SIZE, "a flow fits in the pool");

#define emstar_to_flow(ptr) emstar_container_of(ptr, struct emstar_flow, event)

/* flow.c */
struct emstar_flow_extra *emstar_flow_need_extra(struct emstar_flow *flow);
void emstar_flow_drop_extra(struct emstar_flow_extra *extra);
void emstar_flow_set_status(struct emstar_flow *flow, int status);
bool emstar_flow_suspend(struct emstar_flow *flow, ptrdiff_t place);
void emstar_flow_wake_at(struct emstar_flow *flow, int64_t time);
void emstar_flow_wake(struct emstar_flow *flow, int status);

#endif
