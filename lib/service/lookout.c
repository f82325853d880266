// SPDX-License-Identifier: MIT
/*
 * A lookout watches every directory of its path that is in an emstar mount. The deepest would not
 * do: while anyone holds something below a removed directory, only its parent hears of the removal.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/emstar.h>

#include <emstar/fd.h>
#include <emstar/timer.h>

#include "service/lookout.h"

#define CHANGES (IN_CREATE | IN_DELETE | IN_ATTRIB | IN_ONLYDIR)

/*
 * A user has only 128 instances, so an idle one is given back. But not at once: closing it just
 * after its last watch has gone would block the loop for a grace period in the kernel.
 */
#define LINGER EMSTAR_SEC(1)

#define to_lookout(ptr) emstar_container_of(ptr, struct emstar_lookout, node)

/* With no @name, any step that has the watch counts. */
static bool has_step(const struct emstar_lookout *lookout, int wd, const char *name)
{
	for (size_t i = 0; i < lookout->nr_steps; i++) {
		const struct emstar_step *step = &lookout->steps[i];

		if (step->wd == wd &&
		    (!name || (strncmp(name, step->name, step->len) == 0 && !name[step->len])))
			return true;
	}
	return false;
}

static void alert(struct emstar_inotify *inotify, const struct inotify_event *news)
{
	const struct emstar_list *all = &inotify->lookouts;

	for (struct emstar_list *node = all->next; node != all; node = node->next)
		if (news->mask & IN_Q_OVERFLOW ||
		    has_step(to_lookout(node), news->wd, news->len ? news->name : NULL))
			emstar_timer_reset(*to_lookout(node)->timer, 0);
}

static int read_news(struct emstar_event *reader, int fd, uint32_t revents, void *inotify)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t len = read(fd, buffer, sizeof(buffer));

	for (const char *at = buffer; len > at - buffer;) {
		const struct inotify_event *news = (const void *)at;

		alert(inotify, news);
		at += sizeof(*news) + news->len;
	}
	return EMSTAR_RENEW;
}

static int give_back(struct emstar_event *linger, void *inotify)
{
	emstar_inotify_close(inotify);
	return EMSTAR_DONE;
}

void emstar_inotify_init(struct emstar_inotify *inotify, struct emstar_loop *loop)
{
	*inotify = (struct emstar_inotify){ .loop = loop, .fd = -1 };
	emstar_list_init(&inotify->lookouts);
}

void emstar_inotify_close(struct emstar_inotify *inotify)
{
	emstar_event_destroy(inotify->reader);
	emstar_event_destroy(inotify->linger);
	if (inotify->fd >= 0)
		close(inotify->fd);
	inotify->fd = -1;
}

static int inotify_open(struct emstar_inotify *inotify)
{
	int err;

	if (inotify->fd >= 0)
		return emstar_timer_reset(inotify->linger, EMSTAR_FOREVER);
	inotify->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (inotify->fd < 0)
		return -errno;
	err = emstar_fd_add(inotify->loop,
			    EMSTAR_OPTS(fd, .fd = inotify->fd, .events = POLLIN,
					.handler = read_news, .data = inotify),
			    &inotify->reader);
	if (!err)
		err = emstar_timer_add(inotify->loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER,
						   .handler = give_back, .data = inotify),
				       &inotify->linger);
	if (err)
		emstar_inotify_close(inotify);
	return err;
}

/* The kernel gives one watch for a directory, however many ask for it. */
static void set_watch(struct emstar_inotify *inotify, struct emstar_step *step, int wd)
{
	const struct emstar_list *all = &inotify->lookouts;
	int old = step->wd;

	step->wd = wd;
	if (old < 0 || old == wd || emstar_loop_is_inherited(inotify->loop))
		return;
	for (struct emstar_list *node = all->next; node != all; node = node->next)
		if (has_step(to_lookout(node), old, NULL))
			return;
	inotify_rm_watch(inotify->fd, old);
}

/* Returns a watch, -ENOENT if the path cannot be followed this far, or another negative errno. */
static int watch_directory(const struct emstar_lookout *lookout, const struct emstar_step *step)
{
	size_t len = step->name - lookout->path;
	char dir[PATH_MAX];
	struct statfs fs;
	int wd;

	memcpy(dir, lookout->path, len);
	memcpy(dir + len, ".", sizeof("."));
	if (statfs(dir, &fs))
		return errno == ENOTDIR || errno == EACCES ? -ENOENT : -errno;
	if (fs.f_type != EMSTAR_SUPER_MAGIC)
		return -ENOTTY;
	wd = inotify_add_watch(lookout->inotify->fd, dir, CHANGES);
	return wd < 0 ? -errno : wd;
}

/* @path, which is shorter than PATH_MAX, and the reference @timer must outlive the lookout. */
int emstar_lookout_init(struct emstar_lookout *lookout, struct emstar_inotify *inotify,
			const char *path, struct emstar_event **timer)
{
	size_t most = 1;

	for (const char *at = path; *at; at++)
		most += *at == '/';
	*lookout = (struct emstar_lookout){ .inotify = inotify, .timer = timer, .path = path };
	emstar_list_init(&lookout->node);
	lookout->steps = calloc(most, sizeof(*lookout->steps));
	if (!lookout->steps)
		return -ENOMEM;
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		size_t len = strcspn(path, "/");

		lookout->steps[lookout->nr_steps++] = (struct emstar_step){ path, len, -1 };
		path += len;
	}
	return 0;
}

/* The lookout may be all zeroes. */
void emstar_lookout_free(struct emstar_lookout *lookout)
{
	if (lookout->steps)
		emstar_lookout_recall(lookout);
	free(lookout->steps);
	lookout->steps = NULL;
}

/*
 * Watch the path as it is now. Going from the top down, whatever is made behind our back is made in
 * a directory that is already watched. Returns whether the next change is sure to be noticed.
 */
bool emstar_lookout_post(struct emstar_lookout *lookout)
{
	bool sure = false;
	int wd = 0;

	if (inotify_open(lookout->inotify))
		return false;
	if (emstar_list_empty(&lookout->node))
		emstar_list_append(&lookout->inotify->lookouts, &lookout->node);
	for (size_t i = 0; i < lookout->nr_steps; i++) {
		if (wd != -ENOENT)
			wd = watch_directory(lookout, &lookout->steps[i]);
		if (wd != -ENOENT)
			sure = wd >= 0;
		set_watch(lookout->inotify, &lookout->steps[i], wd < 0 ? -1 : wd);
	}
	return sure;
}

void emstar_lookout_recall(struct emstar_lookout *lookout)
{
	struct emstar_inotify *inotify = lookout->inotify;

	if (emstar_list_empty(&lookout->node))
		return;
	for (size_t i = 0; i < lookout->nr_steps; i++)
		set_watch(inotify, &lookout->steps[i], -1);
	emstar_list_remove(&lookout->node);
	if (emstar_list_empty(&inotify->lookouts) && !emstar_loop_is_inherited(inotify->loop))
		emstar_timer_reset(inotify->linger, LINGER);
}
