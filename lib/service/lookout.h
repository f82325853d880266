/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SERVICE_LOOKOUT_H
#define EMSTAR_SERVICE_LOOKOUT_H

#include <emstar/event.h>

#include "base/list.h"

/* A loop's inotify instance, which is open only around the times when it is needed. */
struct emstar_inotify {
	struct emstar_loop *loop;
	struct emstar_list lookouts; /* those that are posted */
	struct emstar_event *reader;
	struct emstar_event *linger;
	int fd;
};

/* One component of a path, and the watch on the directory that holds it. */
struct emstar_step {
	const char *name;
	size_t len;
	int wd; /* or -1 */
};

/* Sets off a timer when something on a path is made, removed, or given another mode or owner. */
struct emstar_lookout {
	struct emstar_list node;
	struct emstar_inotify *inotify;
	struct emstar_event **timer;
	const char *path;
	struct emstar_step *steps;
	size_t nr_steps;
};

void emstar_inotify_init(struct emstar_inotify *inotify, struct emstar_loop *loop);
void emstar_inotify_close(struct emstar_inotify *inotify);

int emstar_lookout_init(struct emstar_lookout *lookout, struct emstar_inotify *inotify,
			const char *path, struct emstar_event **timer);
void emstar_lookout_free(struct emstar_lookout *lookout);
bool emstar_lookout_post(struct emstar_lookout *lookout);
void emstar_lookout_recall(struct emstar_lookout *lookout);

#endif
