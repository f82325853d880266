/* SPDX-License-Identifier: MIT */
/* Waiting with inotify for a device to appear, or for its path to change. */
#ifndef EMSTAR_SERVICE_DEVICE_WAIT_H
#define EMSTAR_SERVICE_DEVICE_WAIT_H

#include <emstar/event.h>

#include "base/list.h"

/* A loop's inotify instance. It is open only while it is needed, and for a short time after. */
struct emstar_inotify {
	struct emstar_loop *loop;
	struct emstar_list waits; /* those that have started */
	void *topics; /* a tsearch(3) tree of struct emstar_topic, keyed by watch and name */
	struct emstar_event *reader;
	struct emstar_event *linger;
	int fd;
};

/* A wait's interest in the events of one watch that have one name */
struct emstar_subscription {
	struct emstar_list node; /* in the topic */
	struct emstar_topic *topic; /* or NULL */
	struct emstar_device_wait *wait;
};

/* One component of a path, and the watch on the directory that holds it. */
struct emstar_wait_step {
	const char *name;
	size_t len;
	struct emstar_subscription entry; /* for events that have this name */
	struct emstar_subscription directory; /* for those of the directory itself */
};

/* Fires a timer when something on a path is created, removed, or given another mode or owner. */
struct emstar_device_wait {
	struct emstar_list node;
	struct emstar_inotify *inotify;
	struct emstar_event **timer;
	const char *path;
	struct emstar_wait_step *steps;
	size_t nr_steps;
	bool appeared; /* a device has been made at the path since the wait started */
	bool missed; /* and has been removed again; the owner clears this */
};

void emstar_inotify_init(struct emstar_inotify *inotify, struct emstar_loop *loop);
void emstar_inotify_close(struct emstar_inotify *inotify);

int emstar_device_wait_init(struct emstar_device_wait *wait, struct emstar_inotify *inotify,
			    const char *path, struct emstar_event **timer);
void emstar_device_wait_free(struct emstar_device_wait *wait);
bool emstar_device_wait_start(struct emstar_device_wait *wait);
void emstar_device_wait_stop(struct emstar_device_wait *wait);

#endif
