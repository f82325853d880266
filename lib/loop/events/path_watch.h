/* SPDX-License-Identifier: MIT */
/* The inotify watches that tell when a path may lead elsewhere, or its file has changed. */
#ifndef EMSTAR_LOOP_EVENTS_PATH_WATCH_H
#define EMSTAR_LOOP_EVENTS_PATH_WATCH_H

#include <sys/inotify.h>

#include <emstar/base.h>

struct emstar_trail {
	struct emstar_trail_step *steps; /* each name that is looked up, and in which directory */
	size_t count;
	int target; /* the watch on the file itself, or -1 */
};

int emstar_trail_follow(struct emstar_trail *trail, int fd, const char *path);
bool emstar_trail_crosses(const struct emstar_trail *trail, const struct inotify_event *news);
void emstar_trail_free(struct emstar_trail *trail);

#endif
