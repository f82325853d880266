/* SPDX-License-Identifier: MIT */
#ifndef SERVE_CHILD_H
#define SERVE_CHILD_H

#include <emstar/buf.h>
#include <emstar/event.h>

/**
 * struct child_opts - a program to run
 * @argv: its name, which is looked up in $PATH, and its arguments
 * @input: its standard input; copied
 * @len: the length of @input
 * @limit: the most bytes of output. Past that, it is killed and the output has the error -EMSGSIZE.
 * @done: called as the event ends, with the status of wait(2) and the standard output, borrowed
 * @data: passed to @done
 */
struct child_opts {
	char **argv;
	const void *input;
	size_t len;
	size_t limit;
	void (*done)(int status, const struct emstar_buf *output, void *data);
	void *data;
};

/*
 * Runs a program in a process group of its own, which is killed when the program exits or the event
 * is destroyed. Returns 0 or a negative errno, such as that of execve(2).
 */
int child_add(struct emstar_loop *loop, const struct child_opts *opts, struct emstar_event **ref);

/* Kills the program without waiting. Its done callback is called later. */
void child_kill(struct emstar_event *event);

#endif
