/* SPDX-License-Identifier: MIT */
/* The inotify watches that report when a path may lead to another file, or its file changes. */
#ifndef EMSTAR_LOOP_EVENTS_PATH_WATCH_H
#define EMSTAR_LOOP_EVENTS_PATH_WATCH_H

#include <sys/inotify.h>

#include <emstar/base.h>

struct emstar_path_watch {
	struct emstar_path_step *steps; /* each name that is looked up, and in which directory */
	size_t count;
	int target; /* the watch on the file itself, or -1 */
};

int emstar_path_watch_update(struct emstar_path_watch *path_watch, int fd, const char *path);
bool emstar_path_watch_matches(const struct emstar_path_watch *path_watch,
			       const struct inotify_event *event);
void emstar_path_watch_free(struct emstar_path_watch *path_watch);

#endif
