/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_CALL_H
#define EMSTAR_CALL_H

#include <emstar/link.h>

EMSTAR_BEGIN_DECLS

/**
 * struct emstar_call_opts - options for emstar_call_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: a request device, or any other that takes writes; copied
 * @report: hears news of the link; may be NULL
 * @data: passed to @report; stays the caller's
 */
struct emstar_call_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	emstar_report_fn report;
	void *data;
};

/**
 * enum emstar_call_stage - where an unfinished call is
 * @EMSTAR_CALL_WAITING: in this process, waiting for the device or for the end of the round
 * @EMSTAR_CALL_SENT: with the kernel or the server
 */
enum emstar_call_stage {
	EMSTAR_CALL_WAITING = 1,
	EMSTAR_CALL_SENT = 2,
};

/**
 * emstar_call_add() - add a client through which to make calls, through restarts of the server
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * As the event ends, each unfinished call gets -ECANCELED, with EMSTAR_RESULT_DELIVERED if it had
 * been sent. No continuation is called in a forked child, or at exit(). Calls that are unsent at
 * exit(), or unfinished and without a continuation, are logged.
 *
 * Return: As emstar_link_add().
 */
EMSTAR_EXPORT int emstar_call_add(struct emstar_loop *loop, const struct emstar_call_opts *opts,
				  struct emstar_event **ref);

/**
 * emstar_call_send() - start a call
 * @event: the call event, or NULL
 * @request: copied; may be NULL if @len is 0
 * @len: its length
 * @timeout: the time allowed from now, any wait for the device included; or EMSTAR_FOREVER. 0 is
 *           that of the device, or 5 s while there is none.
 * @cont: gets any number of progress reports and then exactly one final result, never before this
 *        function has returned. A result's data has a NUL after it. With EMSTAR_CONT_NIL, a
 *        failure is logged, unless the call was given up with emstar_call_cancel().
 * @you: NULL, or receives the call's label, which is nil on failure
 *
 * The calls of one round are sent at its end, in order, with one system call for every 128.
 *
 * One that a server never received is sent to the next; one that may have
 * run is never sent again. The final error is the server's own if the result has
 * EMSTAR_RESULT_ANSWERED, and otherwise:
 *
 * * -ETIME: it was not delivered in time. If the link stood refused, that error takes its place.
 * * -EDEADLK: the connection would close a cycle; the call does not wait for that to change
 * * -EMSGSIZE, -EDQUOT: the device could not take it
 * * -ECONNRESET (the server went), -ETIMEDOUT, -ENOBUFS: it may have run
 * * -ECANCELED
 *
 * This allocates only to hold more calls, or longer ones, than it ever has.
 *
 * Return: 0; or, with no callback, -EAGAIN if 1,024 calls or 4 MiB of requests are unfinished,
 * -EMSGSIZE, -EDEADLK, -ENOMEM, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_call_send(struct emstar_event *event, const void *request, size_t len,
				   int64_t timeout, struct emstar_cont cont,
				   struct emstar_label *you);

/**
 * emstar_call_flush() - send this round's calls now, as before long work
 * @event: the call event, or NULL
 *
 * Those that have to wait for the device go on waiting. No continuation is called.
 *
 * Return: 0, -ECHILD in a forked child, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_call_flush(struct emstar_event *event);

/**
 * emstar_call_cancel() - give up a call
 * @event: the call event, or NULL
 * @you: the call's label
 *
 * The final result comes from the loop, not from this function.
 *
 * Return: 0, and the result will be -ECANCELED; -EALREADY if a final result is already on its way;
 * -ESTALE if it has come or the label is not this event's; -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_call_cancel(struct emstar_event *event, struct emstar_label you);

/**
 * emstar_call_get_stage() - ask after a call
 * @event: the call event, or NULL
 * @you: the call's label
 *
 * Return: An &enum emstar_call_stage; -ESTALE if the final result has come or the label is not this
 * event's; -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_call_get_stage(const struct emstar_event *event, struct emstar_label you);

EMSTAR_END_DECLS

#endif
