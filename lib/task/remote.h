/* SPDX-License-Identifier: MIT */
/*
 * What the files of remote tasks share.
 *
 * Only the remote's loop frees a remote call. Other threads refer to a call by its label, in a
 * table that belongs to the board, so a lookup is safe even after the remote has ended.
 */
#ifndef EMSTAR_TASK_REMOTE_H
#define EMSTAR_TASK_REMOTE_H

#include <emstar/remote.h>

#include "task/core.h"

struct emstar_remote {
	struct emstar_event *event, *notify;
	struct emstar_remote_opts opts;

	/* Under the board's lock. */
	struct emstar_list calls;
	struct emstar_list pending, due; /* calls to serve in the next round, and in this one */
	size_t nr_messages, nr_requests;
};

/* A task's message to the controller, or the controller's request for a task, until it ends. */
struct emstar_remote_call {
	const struct emstar_remote_call_ops *ops;
	struct emstar_remote *remote;
	struct emstar_list sibling, pending;
	struct emstar_label label;
	struct emstar_cont cont;
	struct emstar_event *timer;
};

/* These run in the remote's loop, with no lock. */
struct emstar_remote_call_ops {
	void (*serve)(struct emstar_remote_call *call);
	void (*expire)(struct emstar_remote_call *call);
	void (*close)(struct emstar_remote_call *call); /* the remote has ended: free it */
};

/* remote.c: the first three need the board's lock */
int emstar_remote_call_add(struct emstar_remote_call *call, struct emstar_remote *remote,
			   struct emstar_labels *labels);
void emstar_remote_call_remove(struct emstar_remote_call *call, struct emstar_labels *labels);
void emstar_remote_call_schedule(struct emstar_remote_call *call);
int emstar_remote_call_set_deadline(struct emstar_remote_call *call, int64_t deadline);
int emstar_remote_get(const struct emstar_event *event, struct emstar_remote **remote);

/* remote_registry.c */
int emstar_registry_find(struct emstar_board *board, const char *name,
			 struct emstar_task_opts *opts);

#endif
