/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_CHILD_H
#define EMSTAR_CHILD_H

#include <sys/types.h>
#include <sys/wait.h>

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_child_fn - the handler of a child's exit, called once
 * @event: the event. It has already ended, so its reference can be reused for a new child.
 * @pid: the child. It is reaped only when the handler returns. Until then no other process or
 *       process group can have this id, so kill(-pid, SIGKILL) safely kills what is left of the
 *       child's process group.
 * @status: as from waitpid(2), for WIFEXITED() and the like; or -ECHILD if something else has
 *          reaped the child, as the kernel does while SIGCHLD is ignored
 * @data: from the event's options
 */
typedef void (*emstar_child_fn)(struct emstar_event *event, pid_t pid, int status, void *data);

/**
 * enum emstar_child_flags - what a child event does besides waiting
 * @EMSTAR_CHILD_OWN: if the event is destroyed before its handler has run, send the child SIGKILL
 *                    and wait to reap it. Without this, the child is left as it is, for the caller
 *                    to reap.
 */
enum emstar_child_flags {
	EMSTAR_CHILD_OWN = 1 << 0,
};

/**
 * struct emstar_child_opts - options for emstar_child_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @pid: a child of this process that has not been reaped; it may have exited
 * @flags: any of &enum emstar_child_flags
 * @handler: called in the loop when the child has exited; with NULL the child is only reaped
 * @data: passed to @handler
 */
struct emstar_child_opts {
	size_t size;
	struct emstar_event_opts event;
	pid_t pid;
	uint32_t flags;
	emstar_child_fn handler;
	void *data;
};

/**
 * emstar_child_add() - wait for a child process to exit, and reap it
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * The event holds a pidfd. It does not use SIGCHLD, and reaps no other child.
 *
 * Return: 0, -ESRCH if the process is not a child or has been reaped, -EMFILE, -ENFILE, or an
 * error common to all constructors. On failure the child is left as it is.
 */
EMSTAR_EXPORT int emstar_child_add(struct emstar_loop *loop, const struct emstar_child_opts *opts,
				   struct emstar_event **ref);

/**
 * emstar_child_kill() - send a child a signal, with no risk that its pid has been reused
 * @event: the child event, or NULL
 * @signo: the signal
 *
 * Return: 0, -ENOENT once the event has ended, -EINVAL, -EPERM, -ESRCH if something else has
 * reaped the child, or -ECHILD if the loop was inherited over fork.
 */
EMSTAR_EXPORT int emstar_child_kill(struct emstar_event *event, int signo);

EMSTAR_END_DECLS

#endif
