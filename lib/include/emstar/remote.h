/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_REMOTE_H
#define EMSTAR_REMOTE_H

#include <emstar/task.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: Remote tasks
 *
 * A remote joins a task board to a controller, which is usually another process or machine, through
 * an adapter: the code that implements the transport. Messages go from tasks to the controller, and
 * requests from the controller start tasks. Each message or request is either refused at once or
 * has exactly one final result.
 *
 * The remote is an event in the adapter's loop, so the adapter needs no lock and no task can block
 * it. Deadlines are on the clock of emstar_now().
 */

/**
 * enum emstar_function_flags - how a registered function runs
 * @EMSTAR_FUNCTION_SIDE_EFFECTS: its tasks run on the primary executor, and start in the order of
 *                                the requests. A function without this flag runs as a secondary
 *                                task.
 * @EMSTAR_FUNCTION_CATCH_CANCEL: its tasks have the flag EMSTAR_TASK_CATCH_CANCEL
 */
enum emstar_function_flags {
	EMSTAR_FUNCTION_SIDE_EFFECTS = 1 << 0,
	EMSTAR_FUNCTION_CATCH_CANCEL = 1 << 1,
};

/**
 * struct emstar_function_opts - options for emstar_board_register()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @name: 1 to 255 bytes, matched exactly, and used by the history too; copied
 * @fn: the function; required
 * @arg: passed to each of its tasks, which may run concurrently; borrowed until the board is killed
 * @flags: a set of &enum emstar_function_flags
 */
struct emstar_function_opts {
	size_t size;
	const char *name;
	emstar_task_fn fn;
	void *arg;
	uint64_t flags;
};

/**
 * emstar_board_register() - let a controller start a function by name, for the life of the board
 * @board: the board
 * @opts: options
 *
 * Context: Any thread or task.
 * Return: 0, -EEXIST, -ENAMETOOLONG, -ENOMEM, -ECHILD, -E2BIG or -EINVAL.
 */
EMSTAR_EXPORT int emstar_board_register(struct emstar_board *board,
					const struct emstar_function_opts *opts);

/**
 * emstar_task_ask() - send a message to the controller, and wait for the response
 * @task: the calling task
 * @message: copied, and may be NULL if @len is 0
 * @len: its length
 * @timeout: the longest wait, which is enforced even if the remote's loop is stuck
 * @result: NULL, or receives the result, as for emstar_task_await(). Unless it has
 *          EMSTAR_RESULT_DELIVERED, the controller never got the message.
 *
 * If the wait times out, or the task is cancelled or ends before the response, a message that has
 * not been sent is dropped. For a message that has been sent, the adapter's cancel function is
 * called.
 *
 * Return: The error of the controller or the adapter; -ENOTCONN if the board has no remote, or the
 * remote ends; -EAGAIN if the remote is at its capacity; -EMSGSIZE if the message or the response
 * is longer than the board's max_size; -ETIMEDOUT, -ENOMEM, -EINVAL, -ECANCELED or -EPERM.
 */
EMSTAR_EXPORT int emstar_task_ask(struct emstar_task *task, const void *message, size_t len,
				  int64_t timeout, struct emstar_result *result);

/**
 * emstar_task_tell() - send a message that needs no response, without waiting
 * @task: the calling task, which does not yield. The message is kept even if the task ends or the
 *        board is killed, but is sent only if the remote's loop runs.
 * @message: copied, and may be NULL if @len is 0
 * @len: its length
 * @timeout: how long the adapter may take to pass the message on
 * @cont: gets a result that says whether the message was passed on, with the errors of
 *        emstar_task_ask() and a nil label. It is called in the remote's loop, and may come from
 *        emstar_task_expect(). With EMSTAR_CONT_NIL, a failure is logged.
 *
 * Messages reach the adapter in the order in which they were sent.
 *
 * Return: 0; or an error, and then @cont is never called: -ENOTCONN, -EAGAIN, -EMSGSIZE, -ETIMEDOUT
 * for a timeout of 0, -ENOMEM, -EINVAL or -EPERM.
 */
EMSTAR_EXPORT int emstar_task_tell(struct emstar_task *task, const void *message, size_t len,
				   int64_t timeout, struct emstar_cont cont);

/**
 * enum emstar_remote_msg_flags - what a message needs
 * @EMSTAR_REMOTE_ONE_WAY: the message needs no response, so the adapter gives its final result as
 *                         soon as it has passed the message on
 */
enum emstar_remote_msg_flags {
	EMSTAR_REMOTE_ONE_WAY = 1 << 0,
};

/**
 * struct emstar_remote_msg - a task's message, as the adapter gets it
 * @data: the bytes, with a NUL after them
 * @len: how many there are
 * @deadline: when the remote will cancel it, or EMSTAR_FOREVER
 * @flags: a set of &enum emstar_remote_msg_flags
 */
struct emstar_remote_msg {
	const void *data;
	size_t len;
	int64_t deadline;
	uint64_t flags;
};

/**
 * struct emstar_remote_opts - options for emstar_remote_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @board: borrowed for the life of the event
 * @send: called to send a message, which is borrowed until the function returns; required. To
 *        refuse the message, it returns a negative errno. Otherwise it returns 0, may set *@you to
 *        a label for @cancel, and calls @cont at once or later, in the remote's loop. The first
 *        final result goes to the task, with its error and flags. Any other call of @cont is
 *        ignored, and is safe for as long as the board exists.
 * @cancel: if not NULL, called when a message's result is no longer wanted: its deadline has
 *          passed, its task has stopped waiting, or the remote is ending. It is called at most once
 *          for a message, and not for a message that has had a final result or whose @send is still
 *          running.
 * @data: passed to both
 * @capacity: the most messages that may be waiting for a final result; 0 means the board's limit of
 *            live tasks
 */
struct emstar_remote_opts {
	size_t size;
	struct emstar_event_opts event;
	struct emstar_board *board;
	int (*send)(struct emstar_event *remote, const struct emstar_remote_msg *msg,
		    struct emstar_cont cont, struct emstar_label *you, void *data);
	void (*cancel)(struct emstar_event *remote, struct emstar_label you, void *data);
	void *data;
	size_t capacity;
};

/**
 * emstar_remote_add() - join a board to an adapter
 * @loop: the adapter's loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * As the event ends, every message and request gets its final result: -ENOTCONN for a message, and
 * -ECANCELED for a request whose task had not ended. That task is cancelled. Another remote may
 * then be added. A paused remote sends no messages and gives no results of requests; the tasks keep
 * running.
 *
 * Return: 0, -EEXIST if the board already has a remote, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_remote_add(struct emstar_loop *loop, const struct emstar_remote_opts *opts,
				    struct emstar_event **ref);

/**
 * struct emstar_remote_start_opts - options for emstar_remote_start()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @name: the name of a registered function
 * @request: for emstar_task_get_request(); copied, and may be NULL if @len is 0
 * @len: its length
 * @deadline: 0 or EMSTAR_FOREVER for none. When the deadline passes, the task is cancelled and the
 *            result is -ETIMEDOUT at once, with EMSTAR_RESULT_DELIVERED since the task may have
 *            run.
 * @cont: gets exactly one final result, as in &struct emstar_task_opts. It is called in the
 *        remote's loop, and never before emstar_remote_start() has returned.
 */
struct emstar_remote_start_opts {
	size_t size;
	const char *name;
	const void *request;
	size_t len;
	int64_t deadline;
	struct emstar_cont cont;
};

/**
 * emstar_remote_start() - start a task for the controller; on a full board, it joins the backlog
 * @remote: the remote, or NULL
 * @opts: options
 * @you: NULL, or receives the request's label; nil on failure
 *
 * Return: 0; or an error, and then the continuation is never called: -ENOSYS if no function has the
 * name, -ETIMEDOUT if the deadline has passed, -ENOENT, or an error of emstar_task_start().
 */
EMSTAR_EXPORT int emstar_remote_start(struct emstar_event *remote,
				      const struct emstar_remote_start_opts *opts,
				      struct emstar_label *you);

/**
 * emstar_remote_cancel() - cancel a request's task, as emstar_task_cancel() does
 * @remote: the remote, or NULL
 * @you: the request's label
 *
 * Return: 0, and the result will be -ECANCELED, unless the deadline comes first; -EALREADY if the
 * task has been cancelled, or its result is on the way; -ESTALE, -ENOENT, -ECHILD or -EINVAL.
 */
EMSTAR_EXPORT int emstar_remote_cancel(struct emstar_event *remote, struct emstar_label you);

EMSTAR_END_DECLS

#endif
