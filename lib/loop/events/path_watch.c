// SPDX-License-Identifier: MIT
/*
 * The path is resolved as the kernel would resolve it. Each directory is watched before the name
 * in it is looked up, so a change that makes the walk wrong also queues an event, which causes
 * another walk.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loop/events/path_watch.h"

#define MAX_LINKS 40
#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE)
#define FILE_EVENTS (NAME_EVENTS | IN_MODIFY | IN_ATTRIB | IN_EXCL_UNLINK)

struct emstar_path_step {
	int watch;
	char name[NAME_MAX + 1];
};

struct walk {
	char done[PATH_MAX]; /* has no symbolic links; empty for the root */
	char left[PATH_MAX];
	int links;
};

/* An inode has only one watch, even if it is on the path twice, so the masks are added together. */
static int add_watch(int fd, const struct walk *walk, uint32_t mask)
{
	int watch = inotify_add_watch(fd, walk->done[0] ? walk->done : "/", mask | IN_MASK_ADD);

	return watch < 0 ? -errno : watch;
}

static int take_name(struct walk *walk, char *name)
{
	const char *start = walk->left + strspn(walk->left, "/");
	size_t len = strcspn(start, "/");

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, start, len);
	name[len] = '\0';
	memmove(walk->left, start + len, strlen(start + len) + 1);
	return 0;
}

static int descend(struct walk *walk, const char *name)
{
	size_t end = strlen(walk->done), room = sizeof(walk->done) - end;
	size_t left = strlen(walk->left) + 1;
	char link[PATH_MAX];
	ssize_t len;

	if ((size_t)snprintf(walk->done + end, room, "/%s", name) >= room)
		return -ENAMETOOLONG;
	len = readlink(walk->done, link, sizeof(link));
	if (len < 0)
		return errno == EINVAL ? 0 : -errno;
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	if (len + left > sizeof(walk->left))
		return -ENAMETOOLONG;
	memmove(walk->left + len, walk->left, left);
	memcpy(walk->left, link, len);
	walk->done[link[0] == '/' ? 0 : end] = '\0';
	return 0;
}

static int take_step(struct emstar_path_watch *path_watch, int fd, struct walk *walk)
{
	struct emstar_path_step *step = reallocarray(path_watch->steps, path_watch->count + 1,
						     sizeof(*step));
	int err;

	if (!step)
		return -ENOMEM;
	path_watch->steps = step;
	step += path_watch->count;
	err = take_name(walk, step->name);
	if (err)
		return err;
	step->watch = add_watch(fd, walk, NAME_EVENTS | IN_ONLYDIR);
	if (step->watch >= 0) {
		path_watch->count++;
		return descend(walk, step->name);
	}
	/* Skip a directory that may be searched but not read, if the path continues beyond it. */
	if (step->watch == -EACCES && walk->left[0] && !descend(walk, step->name))
		return 0;
	return step->watch;
}

static int add_watches(struct emstar_path_watch *path_watch, int fd, const char *path)
{
	struct walk walk = {};
	int err = 0;

	if (strlen(path) >= sizeof(walk.left))
		return -ENAMETOOLONG;
	memcpy(walk.left, path, strlen(path));
	while (!err && walk.left[strspn(walk.left, "/")])
		err = take_step(path_watch, fd, &walk);
	if (!err)
		err = add_watch(fd, &walk, FILE_EVENTS);
	if (err >= 0)
		path_watch->target = err;
	return err >= 0 || err == -ENOENT || err == -ENOTDIR ? 0 : err;
}

static void drop_if_unused(const struct emstar_path_watch *path_watch, int fd, int watch)
{
	if (watch < 0 || watch == path_watch->target)
		return;
	for (size_t i = 0; i < path_watch->count; i++)
		if (path_watch->steps[i].watch == watch)
			return;
	inotify_rm_watch(fd, watch);
}

/*
 * Moves the watches to where the absolute @path leads now. After a failure, they cover only the
 * first part of the path.
 */
int emstar_path_watch_update(struct emstar_path_watch *path_watch, int fd, const char *path)
{
	struct emstar_path_watch old = *path_watch;
	int err;

	*path_watch = (struct emstar_path_watch){ .target = -1 };
	err = add_watches(path_watch, fd, path);
	for (size_t i = 0; i < old.count; i++)
		drop_if_unused(path_watch, fd, old.steps[i].watch);
	drop_if_unused(path_watch, fd, old.target);
	emstar_path_watch_free(&old);
	return err;
}

/* Whether @event is about a name on the path. One with no name is about the directory itself. */
bool emstar_path_watch_matches(const struct emstar_path_watch *path_watch,
			       const struct inotify_event *event)
{
	for (size_t i = 0; i < path_watch->count; i++)
		if (path_watch->steps[i].watch == event->wd &&
		    (!event->len || !strcmp(path_watch->steps[i].name, event->name)))
			return true;
	return false;
}

void emstar_path_watch_free(struct emstar_path_watch *path_watch)
{
	free(path_watch->steps);
}
