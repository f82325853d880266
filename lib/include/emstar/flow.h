/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_FLOW_H
#define EMSTAR_FLOW_H

#include <errno.h>
#include <poll.h>

#include <emstar/event.h>
#include <emstar/label.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_flow_fn - the body of a flow or of a sub-flow
 * @flow: the event, valid until the function returns even if it is destroyed
 * @data: from the flow's options, or from EMSTAR_FLOW_RUN()
 *
 * The function starts with EMSTAR_FLOW_BEGIN(). Each wait returns from the function, and the next
 * call jumps back to that place. So local variables do not survive a wait: keep state behind @data.
 * In C++, no object with a destructor may be in scope at a wait.
 *
 * Return: 0 or a negative errno; a sub-flow may also return a positive number to its caller.
 */
typedef int (*emstar_flow_fn)(struct emstar_event *flow, void *data);

/**
 * typedef emstar_flow_progress_fn - receive a progress report of the call that a flow waits for
 * @flow: the flow, which this function may cancel or destroy
 * @report: borrowed until this function returns
 * @data: the data pointer of the flow or sub-flow which made the call
 *
 * The callee calls this function directly, so reports arrive even while the flow is paused.
 */
typedef void (*emstar_flow_progress_fn)(struct emstar_event *flow,
					const struct emstar_result *report, void *data);

/**
 * struct emstar_flow_opts - options for emstar_flow_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @handler: the body, first called in the next round; required
 * @data: passed to @handler
 * @cont: gets one final result when the flow has ended and its body is not running: the body's
 *        error or 0, or -ECANCELED if it was cancelled or destroyed. The callee's label in that
 *        result is nil. The continuation is not called in a forked child. If there is no
 *        continuation, an error from the body is logged.
 */
struct emstar_flow_opts {
	size_t size;
	struct emstar_event_opts event;
	emstar_flow_fn handler;
	void *data;
	struct emstar_cont cont;
};

/**
 * emstar_flow_add() - add a flow: sequential code with waits, and no stack of its own
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * The event ends when its body returns. emstar_event_destroy() ends it at once, and the body is not
 * called again, even to clean up.
 *
 * Return: 0; or an error common to all constructors, and then the continuation is never called.
 */
EMSTAR_EXPORT int emstar_flow_add(struct emstar_loop *loop, const struct emstar_flow_opts *opts,
				  struct emstar_event **ref);

/**
 * emstar_flow_cancel() - ask a flow to clean up and end
 * @flow: the flow, or NULL
 *
 * The flow's current wait is abandoned. The loop then resumes each running sub-flow, innermost
 * first, and finally the body. Each resumes at the label named in its EMSTAR_FLOW_BEGIN_CLEANUP(),
 * or ends if it has none. A flow that has not started never runs. A flow that cancels itself keeps
 * running until it next has to wait.
 *
 * Return: 0, and the result will be -ECANCELED; -EALREADY, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_flow_cancel(struct emstar_event *flow);

/**
 * emstar_flow_get_status() - ask how a flow's last wait ended
 * @flow: the flow, or NULL
 *
 * Return: The status of the wait, as given for each macro under "Waits"; -ECANCELED at a cleanup
 * label; -ENOMEM if the wait could not be set up; -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_flow_get_status(const struct emstar_event *flow);

/**
 * emstar_flow_cont() - make the continuation for the call in an EMSTAR_FLOW_CALL()
 * @flow: the flow
 * @progress: gets the call's progress reports; NULL drops them
 *
 * The callee must call back in the loop's thread, and may do so after the flow or the loop is gone.
 *
 * Return: The continuation. Its function is NULL if this is called outside an EMSTAR_FLOW_CALL(),
 * or for a second time in the same one.
 */
EMSTAR_EXPORT struct emstar_cont emstar_flow_cont(struct emstar_event *flow,
						  emstar_flow_progress_fn progress);

/**
 * emstar_flow_get_result() - get the final result of a flow's last call
 * @flow: the flow, or NULL
 *
 * Return: A copy of the result, with a NUL after its data, borrowed until the flow's next call or
 * its end. NULL if no result came, or if @flow is not a live flow.
 */
EMSTAR_EXPORT const struct emstar_result *emstar_flow_get_result(const struct emstar_event *flow);

/**
 * struct emstar_condition_opts - options for emstar_condition_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 */
struct emstar_condition_opts {
	size_t size;
	struct emstar_event_opts event;
};

/**
 * emstar_condition_add() - add a condition, on which flows wait for something to change
 * @loop: the loop
 * @opts: options, or NULL for the defaults
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_condition_add(struct emstar_loop *loop,
				       const struct emstar_condition_opts *opts,
				       struct emstar_event **ref);

/**
 * emstar_condition_signal() - have all the flows that wait on a condition test it again
 * @condition: the condition, or NULL
 *
 * The flows run from the loop, in the order in which they began to wait. This never allocates.
 *
 * Return: 0, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_condition_signal(struct emstar_event *condition);

/**
 * DOC: Waits
 *
 * These statements may appear anywhere in an &emstar_flow_fn: in loops, in a switch, in other
 * macros. They evaluate their first argument more than once. emstar_flow_get_status() tells how
 * each ended. A timeout is a duration or EMSTAR_FOREVER, and a negative timeout counts as 0. When a
 * timeout expires, the status is -ETIMEDOUT.
 *
 * EMSTAR_FLOW_BEGIN(flow) comes first. Any code before it runs again each time the flow resumes.
 *
 * EMSTAR_FLOW_BEGIN_CLEANUP(flow, label) replaces EMSTAR_FLOW_BEGIN() in a function that has
 * something to undo. A cancellation jumps to the label, from any wait. The code there may wait too.
 *
 * EMSTAR_FLOW_YIELD(flow) resumes in the next round. EMSTAR_FLOW_SLEEP(flow, duration) and
 * EMSTAR_FLOW_SLEEP_UNTIL(flow, time) follow the clock of emstar_loop_now(). These cannot fail.
 *
 * EMSTAR_FLOW_WAIT_FD(flow, fd, events, timeout) waits as an fd event does. The status is the
 * events that are ready, or an error of emstar_fd_add(). The fd must stay open until the wait is
 * over.
 *
 * EMSTAR_FLOW_WAIT_UNTIL(flow, condition, test, timeout) waits until the expression test is true,
 * and the status is then 0. The argument condition is a reference to an event from
 * emstar_condition_add(). Both test and condition are evaluated at once, after each
 * emstar_condition_signal(), at the timeout and when the condition ends. The status is -ENOENT if
 * the condition has ended, and -EINVAL if it is not a condition in the flow's loop.
 *
 * EMSTAR_FLOW_CALL(flow, start, timeout) evaluates the expression start, and then waits for the
 * final result of the call. The expression must pass emstar_flow_cont() to an asynchronous call,
 * and its value must be 0 or a negative errno. The status is the error of start or of the result,
 * or -EINVAL if start took no continuation. After a timeout or a cancellation the callee keeps
 * running unless the flow cancels the call, and its results are dropped.
 *
 * EMSTAR_FLOW_RUN(flow, fn, data) runs another &emstar_flow_fn to its end, as a sub-flow. The
 * status is what fn returned, -EINVAL if fn is NULL, or -ELOOP if 1,024 sub-flows are under way.
 */
/* clang-format off */
#define EMSTAR_FLOW_BEGIN(flow) EMSTAR_FLOW_BEGIN_(flow, return -ECANCELED)
#define EMSTAR_FLOW_BEGIN_CLEANUP(flow, label) EMSTAR_FLOW_BEGIN_(flow, goto label)

#define EMSTAR_FLOW_YIELD(flow) EMSTAR_FLOW_SLEEP_UNTIL(flow, 0)
#define EMSTAR_FLOW_SLEEP(flow, duration)						\
	EMSTAR_FLOW_SLEEP_UNTIL(flow,							\
		emstar_time_add(emstar_loop_now(emstar_event_get_loop(flow)), duration))
#define EMSTAR_FLOW_SLEEP_UNTIL(flow, time)						\
	EMSTAR_FLOW_AWAIT_(EMSTAR_FLOW_LABEL_(__COUNTER__), emstar_flow_await_time, flow, time)
#define EMSTAR_FLOW_WAIT_FD(flow, fd, events, timeout)					\
	EMSTAR_FLOW_AWAIT_(EMSTAR_FLOW_LABEL_(__COUNTER__), emstar_flow_await_fd, flow,	\
			   fd, events, timeout)
#define EMSTAR_FLOW_WAIT_UNTIL(flow, condition, test, timeout)				\
	EMSTAR_FLOW_UNTIL_(EMSTAR_FLOW_LABEL_(__COUNTER__), flow, condition, test, timeout)
#define EMSTAR_FLOW_CALL(flow, start, timeout)						\
	EMSTAR_FLOW_AWAIT_(EMSTAR_FLOW_LABEL_(__COUNTER__), emstar_flow_await_call, flow,\
			   emstar_flow_open_call(flow) ? (start) : -ENOMEM, timeout)
#define EMSTAR_FLOW_RUN(flow, fn, data)							\
	EMSTAR_FLOW_AWAIT_(EMSTAR_FLOW_LABEL_(__COUNTER__), emstar_flow_await_subflow, flow,\
			   fn, data)

/*
 * The rest serves those macros, and is not for direct use. A place in a function is stored as the
 * offset of its label from the first label. Case labels would be ISO C, but would not work inside
 * the user's own switch.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): labels and statements cannot have them */
#define EMSTAR_FLOW_PASTE_(a, b) a##b
#define EMSTAR_FLOW_LABEL_(n) EMSTAR_FLOW_PASTE_(emstar_flow_place_, n)
#define EMSTAR_FLOW_ADDRESS_(label) (__extension__(char *)&&label)
#define EMSTAR_FLOW_PLACE_(label)							\
	(EMSTAR_FLOW_ADDRESS_(label) - EMSTAR_FLOW_ADDRESS_(emstar_flow_start))

#define EMSTAR_FLOW_BEGIN_(flow, cancelled)						\
	do {										\
		if (emstar_flow_take_cancel(flow))					\
			cancelled;							\
		__extension__({								\
			goto *(void *)(EMSTAR_FLOW_ADDRESS_(emstar_flow_start) +	\
				       emstar_flow_get_place(flow));			\
		});									\
emstar_flow_start:;									\
	} while (0)

#define EMSTAR_FLOW_AWAIT_(label, await, flow, ...)					\
	do {										\
		await(flow, EMSTAR_FLOW_PLACE_(label), __VA_ARGS__);			\
		return 0;								\
label:;											\
	} while (0)

#define EMSTAR_FLOW_UNTIL_(label, flow, condition, test, timeout)			\
	do {										\
		emstar_flow_set_timeout(flow, timeout);					\
label:											\
		if (test)								\
			emstar_flow_pass_condition(flow);				\
		else if (emstar_flow_await_condition(flow, EMSTAR_FLOW_PLACE_(label), condition))\
			return 0;							\
	} while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

EMSTAR_EXPORT bool emstar_flow_take_cancel(struct emstar_event *flow);
EMSTAR_EXPORT ptrdiff_t emstar_flow_get_place(const struct emstar_event *flow);
EMSTAR_EXPORT void emstar_flow_await_time(struct emstar_event *flow, ptrdiff_t place, int64_t time);
EMSTAR_EXPORT void emstar_flow_await_fd(struct emstar_event *flow, ptrdiff_t place, int fd,
					uint32_t events, int64_t timeout);
EMSTAR_EXPORT void emstar_flow_set_timeout(struct emstar_event *flow, int64_t timeout);
EMSTAR_EXPORT void emstar_flow_pass_condition(struct emstar_event *flow);
EMSTAR_EXPORT bool emstar_flow_await_condition(struct emstar_event *flow, ptrdiff_t place,
					       struct emstar_event *condition);
EMSTAR_EXPORT bool emstar_flow_open_call(struct emstar_event *flow);
EMSTAR_EXPORT void emstar_flow_await_call(struct emstar_event *flow, ptrdiff_t place, int started,
					  int64_t timeout);
EMSTAR_EXPORT void emstar_flow_await_subflow(struct emstar_event *flow, ptrdiff_t place,
					     emstar_flow_fn fn, void *data);

EMSTAR_END_DECLS

#endif
