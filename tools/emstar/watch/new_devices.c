// SPDX-License-Identifier: MIT
/*
 * The list of devices changes with every open and close in the whole mount, and is costly to read.
 * inotify tells only of what is made in the directories of interest.
 */

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <emstar/device.h>
#include <emstar/fd.h>

#include "cli/alloc.h"
#include "new_devices.h"

/* IN_ATTRIB tells when a directory that could not be watched gets another mode or owner. */
#define CHANGES (IN_CREATE | IN_ATTRIB | IN_ONLYDIR | IN_MASK_ADD)

struct watch {
	int wd; /* first, so that a bare number serves as a key */
	bool is_above; /* the root, which can be removed and made again */
	/* Above the root, the entry that leads to it. Otherwise the path from the root. */
	char name[];
};

static int compare_watches(const void *left, const void *right)
{
	const int *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static struct watch *find_watch(struct arrivals *arrivals, int wd)
{
	struct watch **found = tfind(&wd, &arrivals->watches, compare_watches);

	return found ? *found : NULL;
}

static void note_failure(struct arrivals *arrivals)
{
	if (errno != ENOENT && errno != ENOTDIR)
		arrivals->complete = false;
}

/* Returns whether the directory at @path is watched. @name has @len bytes. */
static bool add_watch(struct arrivals *arrivals, const char *path, bool is_above, const char *name,
		      size_t len)
{
	int wd = inotify_add_watch(arrivals->fd, path, CHANGES);
	struct watch *watch;

	if (wd < 0) {
		note_failure(arrivals);
		return false;
	}
	if (find_watch(arrivals, wd))
		return true;
	watch = new_array(1, sizeof(*watch) + len + 1);
	watch->wd = wd;
	watch->is_above = is_above;
	memcpy(watch->name, name, len);
	must(tsearch(watch, &arrivals->watches, compare_watches));
	return true;
}

/* The caller frees the result. */
static char *join(const char *directory, const char *name)
{
	return format_text("%s%s%s", directory, *directory ? "/" : "", name);
}

/* The watch comes first, so that an entry is either read from the directory or announced. */
static DIR *watch_and_open(struct arrivals *arrivals, const char *name)
{
	char *path = join(arrivals->root, name);
	DIR *dir = NULL;

	if (add_watch(arrivals, path, false, name, strlen(name))) {
		dir = opendir(path);
		if (!dir)
			note_failure(arrivals);
	}
	free(path);
	return dir;
}

/* If @is_new, the devices that are already there are told. */
static void watch_tree(struct arrivals *arrivals, const char *name, bool is_new)
{
	DIR *dir = watch_and_open(arrivals, name);

	if (!dir)
		return;
	for (struct dirent *entry; (entry = readdir(dir));) {
		char *below;

		if (entry->d_name[0] == '.')
			continue;
		below = join(name, entry->d_name);
		if (entry->d_type == DT_DIR)
			watch_tree(arrivals, below, is_new);
		else if (is_new)
			arrivals->on_arrival(below, arrivals->data);
		free(below);
	}
	closedir(dir);
}

static void watch_above(struct arrivals *arrivals)
{
	const char *root = arrivals->root;

	for (const char *slash = root; slash; slash = strchr(slash + 1, '/')) {
		char *path = must(strndup(root, slash + 1 - root));

		if (slash[1] && !emstar_mount_check(path))
			add_watch(arrivals, path, true, slash + 1, strcspn(slash + 1, "/"));
		free(path);
	}
}

static void watch_everything(struct arrivals *arrivals)
{
	arrivals->complete = true;
	watch_above(arrivals);
	watch_tree(arrivals, "", false);
}

static void take_entry(struct arrivals *arrivals, const struct watch *watch,
		       const struct inotify_event *news)
{
	char *name = join(watch->name, news->name);

	if (news->mask & IN_ISDIR)
		watch_tree(arrivals, name, true);
	else
		arrivals->on_arrival(name, arrivals->data);
	if (!arrivals->complete)
		arrivals->on_arrival(NULL, arrivals->data);
	free(name);
}

/* Whether there may be directories that can be watched, and are not. */
static bool must_start_over(const struct arrivals *arrivals, const struct watch *watch,
			    const struct inotify_event *news)
{
	if (news->mask & IN_Q_OVERFLOW)
		return true;
	if (news->mask & IN_ATTRIB)
		return news->mask & IN_ISDIR && !arrivals->complete;
	return watch && watch->is_above && news->mask & IN_CREATE &&
	       !strcmp(news->name, watch->name);
}

static void take_news(struct arrivals *arrivals, const struct inotify_event *news)
{
	struct watch *watch = find_watch(arrivals, news->wd);

	if (must_start_over(arrivals, watch, news)) {
		watch_everything(arrivals);
		arrivals->on_arrival(NULL, arrivals->data);
	} else if (watch && news->mask & IN_IGNORED) {
		tdelete(watch, &arrivals->watches, compare_watches);
		free(watch);
	} else if (watch && !watch->is_above && news->mask & IN_CREATE) {
		take_entry(arrivals, watch, news);
	}
}

static int on_news(struct emstar_event *reader, int fd, uint32_t revents, void *arrivals)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t len;

	while ((len = read(fd, buffer, sizeof(buffer))) > 0) {
		for (const char *at = buffer; at < buffer + len;) {
			const struct inotify_event *news = (const void *)at;

			take_news(arrivals, news);
			at += sizeof(*news) + news->len;
		}
	}
	return EMSTAR_RENEW;
}

void arrivals_start(struct arrivals *arrivals, struct emstar_loop *loop, const char *name)
{
	char root[PATH_MAX];

	if (emstar_path(*name ? name : ".", root, sizeof(root)))
		return;
	arrivals->root = realpath(root, NULL);
	if (!arrivals->root)
		return;
	arrivals->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (arrivals->fd < 0)
		return;
	if (emstar_fd_add(loop,
			  EMSTAR_OPTS(fd, .fd = arrivals->fd, .events = POLLIN, .handler = on_news,
				      .data = arrivals),
			  &arrivals->reader))
		close(arrivals->fd);
	else
		watch_everything(arrivals);
}

void arrivals_release(struct arrivals *arrivals)
{
	if (arrivals->reader) {
		emstar_event_destroy(arrivals->reader);
		close(arrivals->fd);
	}
	tdestroy(arrivals->watches, free);
	free(arrivals->root);
}
