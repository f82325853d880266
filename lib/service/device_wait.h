/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SERVICE_DEVICE_WAIT_H
#define EMSTAR_SERVICE_DEVICE_WAIT_H

#include <emstar/event.h>

#include "base/list.h"

/* A loop's inotify instance, which is open only around the times when it is needed. */
struct emstar_inotify {
	struct emstar_loop *loop;
	struct emstar_list lookouts; /* those that are posted */
	void *topics; /* of tsearch(3): who is to hear of an event, by its watch and its name */
	struct emstar_event *reader;
	struct emstar_event *linger;
	int fd;
};

/* A lookout's interest in the events of one watch that have one name */
struct emstar_subscription {
	struct emstar_list node; /* in the topic */
	struct emstar_topic *topic; /* or NULL */
	struct emstar_lookout *lookout;
};

/* One component of a path, and the watch on the directory that holds it. */
struct emstar_step {
	const char *name;
	size_t len;
	struct emstar_subscription entry; /* for events that have this name */
	struct emstar_subscription directory; /* for those of the directory itself */
};

/* Sets off a timer when something on a path is made, removed, or given another mode or owner. */
struct emstar_lookout {
	struct emstar_list node;
	struct emstar_inotify *inotify;
	struct emstar_event **timer;
	const char *path;
	struct emstar_step *steps;
	size_t nr_steps;
	bool appeared; /* a device has been made at the path since the lookout was posted */
	bool missed; /* and has been removed again; the owner clears this */
};

void emstar_inotify_init(struct emstar_inotify *inotify, struct emstar_loop *loop);
void emstar_inotify_close(struct emstar_inotify *inotify);

int emstar_lookout_init(struct emstar_lookout *lookout, struct emstar_inotify *inotify,
			const char *path, struct emstar_event **timer);
void emstar_lookout_free(struct emstar_lookout *lookout);
bool emstar_lookout_post(struct emstar_lookout *lookout);
void emstar_lookout_recall(struct emstar_lookout *lookout);

#endif
