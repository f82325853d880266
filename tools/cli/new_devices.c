// SPDX-License-Identifier: MIT
/*
 * Finds new devices with inotify, which reports only what is created in the watched directories.
 * The kernel's list of devices suits this less well: it changes with every open and close in the
 * whole mount, and is costly to read.
 */

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <emstar/device.h>
#include <emstar/fd.h>

#include "alloc.h"
#include "new_devices.h"

/*
 * IN_ATTRIB reports a new mode or owner, which may make a directory possible to watch. Without
 * IN_DELETE between them, inotify would merge the creations of a name that is used again.
 */
#define CHANGES (IN_CREATE | IN_DELETE | IN_ATTRIB | IN_ONLYDIR | IN_MASK_ADD)

struct watch {
	int wd; /* first, so that a pointer to an int can serve as a search key */
	bool above_root; /* such a watch notices when the root is removed and made again */
	/* If @above_root, the entry that leads to the root. Otherwise the path from the root. */
	char name[];
};

static int compare_watches(const void *left, const void *right)
{
	const int *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static struct watch *find_watch(struct new_devices *new_devices, int wd)
{
	struct watch **found = tfind(&wd, &new_devices->watches, compare_watches);

	return found ? *found : NULL;
}

static void note_failure(struct new_devices *new_devices)
{
	if (errno != ENOENT && errno != ENOTDIR)
		new_devices->complete = false;
}

/* Returns whether the directory at @path is watched. @name has @len bytes. */
static bool add_watch(struct new_devices *new_devices, const char *path, bool above_root,
		      const char *name, size_t len)
{
	int wd = inotify_add_watch(new_devices->fd, path, CHANGES);
	struct watch *watch;

	if (wd < 0) {
		note_failure(new_devices);
		return false;
	}
	if (find_watch(new_devices, wd))
		return true;
	watch = new_array(1, sizeof(*watch) + len + 1);
	watch->wd = wd;
	watch->above_root = above_root;
	memcpy(watch->name, name, len);
	must(tsearch(watch, &new_devices->watches, compare_watches));
	return true;
}

/* The caller frees the result. */
static char *join(const char *directory, const char *name)
{
	return format_text("%s%s%s", directory, *directory ? "/" : "", name);
}

/* The watch is added first, so that readdir() or inotify sees every entry. */
static DIR *watch_and_open(struct new_devices *new_devices, const char *name)
{
	char *path = join(new_devices->root, name);
	DIR *dir = NULL;

	if (add_watch(new_devices, path, false, name, strlen(name))) {
		dir = opendir(path);
		if (!dir)
			note_failure(new_devices);
	}
	free(path);
	return dir;
}

/* If @is_new, the devices that are already in the tree are reported as new. */
static void watch_tree(struct new_devices *new_devices, const char *name, bool is_new)
{
	DIR *dir = watch_and_open(new_devices, name);

	if (!dir)
		return;
	for (struct dirent *entry; (entry = readdir(dir));) {
		char *below;

		if (entry->d_name[0] == '.')
			continue;
		below = join(name, entry->d_name);
		if (entry->d_type == DT_DIR)
			watch_tree(new_devices, below, is_new);
		else if (is_new)
			new_devices->on_device(below, false, new_devices->data);
		free(below);
	}
	closedir(dir);
}

static void watch_above(struct new_devices *new_devices)
{
	const char *root = new_devices->root;

	for (const char *slash = root; slash; slash = strchr(slash + 1, '/')) {
		char *path = must(strndup(root, slash + 1 - root));

		if (slash[1] && !emstar_mount_check(path))
			add_watch(new_devices, path, true, slash + 1, strcspn(slash + 1, "/"));
		free(path);
	}
}

static void watch_everything(struct new_devices *new_devices)
{
	new_devices->complete = true;
	watch_above(new_devices);
	watch_tree(new_devices, "", false);
}

static void take_entry(struct new_devices *new_devices, const struct watch *watch,
		       const struct inotify_event *change)
{
	char *name = join(watch->name, change->name);

	if (change->mask & IN_ISDIR)
		watch_tree(new_devices, name, true);
	else
		new_devices->on_device(name, true, new_devices->data);
	if (!new_devices->complete)
		new_devices->on_device(NULL, false, new_devices->data);
	free(name);
}

/* Whether some directory may now be possible to watch, and not yet be watched */
static bool must_watch_again(const struct new_devices *new_devices, const struct watch *watch,
			     const struct inotify_event *change)
{
	if (change->mask & IN_Q_OVERFLOW)
		return true;
	if (change->mask & IN_ATTRIB)
		return change->mask & IN_ISDIR && !new_devices->complete;
	return watch && watch->above_root && change->mask & IN_CREATE &&
	       !strcmp(change->name, watch->name);
}

static void take_change(struct new_devices *new_devices, const struct inotify_event *change)
{
	struct watch *watch = find_watch(new_devices, change->wd);

	if (must_watch_again(new_devices, watch, change)) {
		watch_everything(new_devices);
		new_devices->on_device(NULL, false, new_devices->data);
	} else if (watch && change->mask & IN_IGNORED) {
		tdelete(watch, &new_devices->watches, compare_watches);
		free(watch);
	} else if (watch && !watch->above_root && change->mask & IN_CREATE) {
		take_entry(new_devices, watch, change);
	}
}

static int on_readable(struct emstar_event *reader, int fd, uint32_t revents, void *new_devices)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t len;

	while ((len = read(fd, buffer, sizeof(buffer))) > 0) {
		for (const char *at = buffer; at < buffer + len;) {
			const struct inotify_event *change = (const void *)at;

			take_change(new_devices, change);
			at += sizeof(*change) + change->len;
		}
	}
	return EMSTAR_RENEW;
}

void new_devices_start(struct new_devices *new_devices, struct emstar_loop *loop, const char *name)
{
	char root[PATH_MAX];

	if (emstar_path(*name ? name : ".", root, sizeof(root)))
		return;
	new_devices->root = realpath(root, NULL);
	if (!new_devices->root)
		return;
	new_devices->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (new_devices->fd < 0)
		return;
	if (emstar_fd_add(loop,
			  EMSTAR_OPTS(fd, .fd = new_devices->fd, .events = POLLIN,
				      .handler = on_readable, .data = new_devices),
			  &new_devices->reader))
		close(new_devices->fd);
	else
		watch_everything(new_devices);
}

void new_devices_release(struct new_devices *new_devices)
{
	if (new_devices->reader) {
		emstar_event_destroy(new_devices->reader);
		close(new_devices->fd);
	}
	tdestroy(new_devices->watches, free);
	free(new_devices->root);
}
