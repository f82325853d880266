/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BOARD_H
#define EMSTAR_BOARD_H

#include <emstar/buf.h>
#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: The task board
 *
 * A board runs tasks on threads called executors: one primary and any number of secondaries, each
 * with a loop of its own. Executors block all signals except those that faults raise, such as
 * SIGSEGV, and sleep when they are idle.
 *
 * Any thread may call these functions at any time before emstar_board_free(), with no lock. In a
 * forked child, the functions that return an errno fail with -ECHILD.
 */
struct emstar_board;

/* The handle that a task's function gets for its own task. */
struct emstar_task;

/**
 * typedef emstar_task_fn - the work of a task
 * @task: valid until the function returns, and only in the function's own flow of control
 * @reply: an empty buffer for the result's data; borrowed. If a write to the buffer fails, for
 *         example by exceeding the board's max_size, the task fails.
 * @arg: from the task's options
 *
 * Context: The function runs on a stack of its own, and stays on one executor from start to end. A
 * call that blocks the thread also blocks that executor's other tasks.
 * Return: 0 or a negative errno, which becomes the result's error.
 */
typedef int (*emstar_task_fn)(struct emstar_task *task, struct emstar_buf *reply, void *arg);

/**
 * enum emstar_board_flags - how a board behaves
 * @EMSTAR_BOARD_REPORT_OVERFLOW: install a SIGSEGV handler, for the rest of the process's life,
 *                                that prints on standard error the name of a task that overflows
 *                                its stack. The signal is then passed on to the previous handler.
 */
enum emstar_board_flags {
	EMSTAR_BOARD_REPORT_OVERFLOW = 1 << 0,
};

/**
 * struct emstar_board_opts - options for emstar_board_new()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @secondaries: executors besides the primary, up to 255
 * @flags: a set of &enum emstar_board_flags
 * @max_tasks: the most live tasks; 0 means 65,536
 * @backlog: the most tasks that may wait for room on a full board; 0 means 1,024
 * @stack_size: of each task, from 16 KiB to 1 GiB; 0 means 64 KiB. Only the pages in use take
 *              memory. Below each stack is a 64 KiB guard area that raises SIGSEGV.
 * @max_size: the longest message to a task or from one; 0 means 64 KiB
 * @backend: of the executors' loops, as in &struct emstar_loop_opts
 */
struct emstar_board_opts {
	size_t size;
	uint32_t secondaries;
	uint32_t flags;
	size_t max_tasks;
	size_t backlog;
	size_t stack_size;
	size_t max_size;
	const char *backend;
};

/**
 * emstar_board_new() - make a board, which takes tasks but runs none until it is started
 * @opts: options, or NULL for the defaults
 * @board: receives the board, which the caller frees with emstar_board_free(); NULL on failure
 *
 * Return: 0, -EINVAL, or an error of emstar_loop_new().
 */
EMSTAR_EXPORT int emstar_board_new(const struct emstar_board_opts *opts,
				   struct emstar_board **board);

/**
 * emstar_board_start() - start a board's executors
 * @board: the board
 *
 * Return: 0, -EALREADY, -ESHUTDOWN if the board has been killed, -EINVAL, or -EAGAIN if a thread
 * cannot be created, in which case no task has run.
 */
EMSTAR_EXPORT int emstar_board_start(struct emstar_board *board);

/**
 * emstar_board_wait_idle() - wait until a board has no tasks
 * @board: the board
 * @timeout: the longest wait: 0 not to wait, EMSTAR_FOREVER for no limit
 *
 * By then each task has been counted in the history, its destructor has run, and its continuation
 * has been called or posted to its loop.
 *
 * Return: 0, -ETIMEDOUT, -EDEADLK if called from one of the board's own executors, or -EINVAL.
 */
EMSTAR_EXPORT int emstar_board_wait_idle(struct emstar_board *board, int64_t timeout);

/**
 * emstar_board_kill() - cancel all of a board's tasks, refuse new ones and end its executors
 * @board: the board, or NULL
 *
 * A task that is running ends at its next yield or wait, and this function blocks until it has.
 * Called from one of the board's own executors, it does not block, and leaves the threads to be
 * joined by a later call or by emstar_board_free(). The history stays readable.
 */
EMSTAR_EXPORT void emstar_board_kill(struct emstar_board *board);

/**
 * emstar_board_free() - kill a board and free it
 * @board: the board, or NULL. Events that use it must have ended, and nothing may call one of its
 *         tasks' continuations afterwards.
 *
 * A call from one of the board's own executors is refused, with a message in the log. In a forked
 * child this does nothing.
 */
EMSTAR_EXPORT void emstar_board_free(struct emstar_board *board);

/**
 * emstar_board_count() - count a board's live tasks
 * @board: the board, or NULL
 *
 * Return: The number of tasks that have not ended, whether or not they have started. Tasks in the
 * backlog are not counted.
 */
EMSTAR_EXPORT size_t emstar_board_count(struct emstar_board *board);

/**
 * struct emstar_history_row - what the tasks of one function have done
 * @size: the size of this structure, which the caller sets
 * @fn: the function
 * @name: the first name that the function was given, or "" if it has none; borrowed until the board
 *        is freed
 * @runs: tasks that have started
 * @completions: tasks that have returned, with any result
 * @yields: their calls of emstar_task_yield()
 * @waits: how many times they were suspended other than by a yield
 * @cpu_time: in nanoseconds. An executor reads its CPU clock about every 0.1 ms, or after a task
 *            has run for longer than that, and divides the CPU time among the functions in
 *            proportion to the elapsed time of each.
 */
struct emstar_history_row {
	size_t size;
	emstar_task_fn fn;
	const char *name;
	uint64_t runs;
	uint64_t completions;
	uint64_t yields;
	uint64_t waits;
	int64_t cpu_time;
};

/**
 * emstar_history_get() - get a row of a board's history; functions are in the order first seen
 * @board: the board
 * @index: counts from 0
 * @row: receives the figures; its size must be set
 *
 * Return: 0, -ENOENT past the last row, or -EINVAL.
 */
EMSTAR_EXPORT int emstar_history_get(struct emstar_board *board, size_t index,
				     struct emstar_history_row *row);

/**
 * emstar_history_find() - get the history of one function
 * @board: the board
 * @fn: the function
 * @row: receives the figures; its size must be set
 *
 * Return: 0, -ENOENT if the board has not seen the function, or -EINVAL.
 */
EMSTAR_EXPORT int emstar_history_find(struct emstar_board *board, emstar_task_fn fn,
				      struct emstar_history_row *row);

/**
 * emstar_history_print() - write the number of live tasks, and the history as a table
 * @board: the board
 * @buf: what to append to; borrowed
 *
 * Return: 0, the buffer's error, or -EINVAL.
 */
EMSTAR_EXPORT int emstar_history_print(struct emstar_board *board, struct emstar_buf *buf);

/**
 * struct emstar_history_opts - options for emstar_history_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: the device; its directories are made as needed
 * @board: borrowed for the life of the event
 * @interval: how often to look for a change; 0 means 1 s
 */
struct emstar_history_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	struct emstar_board *board;
	int64_t interval;
};

/**
 * emstar_history_add() - publish what emstar_history_print() writes, as a passive status device
 * @loop: any loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: As emstar_status_add().
 */
EMSTAR_EXPORT int emstar_history_add(struct emstar_loop *loop,
				     const struct emstar_history_opts *opts,
				     struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
