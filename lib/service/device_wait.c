// SPDX-License-Identifier: MIT
/*
 * A device wait watches every directory of its path that is in an emstar mount. Watching only the
 * deepest is not enough: while anyone holds something open below a removed directory, only its
 * parent gets an event for the removal.
 */
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/emstar.h>

#include <emstar/fd.h>
#include <emstar/timer.h>

#include "service/device_wait.h"

/* Without IN_MASK_ADD, asking again for a watch clears its mask for a moment, and loses events. */
#define CHANGES (IN_CREATE | IN_DELETE | IN_ATTRIB | IN_ONLYDIR | IN_MASK_ADD)

/*
 * A user has only 128 inotify instances, so an idle one is closed, but only after this delay.
 * Closing it just after its last watch has gone would block the loop for a grace period in the
 * kernel.
 */
#define LINGER EMSTAR_SEC(1)

#define to_wait(ptr) emstar_container_of(ptr, struct emstar_device_wait, node)
#define to_subscription(ptr) emstar_container_of(ptr, struct emstar_subscription, node)

/* The subscriptions to one name in a watched directory; with an empty name, to the directory. */
struct emstar_topic {
	int wd;
	const char *name;
	size_t len;
	struct emstar_list subscriptions;
	char copy[]; /* of the name */
};

static int compare_topics(const void *one, const void *other)
{
	const struct emstar_topic *a = one, *b = other;

	if (a->wd != b->wd)
		return a->wd < b->wd ? -1 : 1;
	if (a->len != b->len)
		return a->len < b->len ? -1 : 1;
	return strncmp(a->name, b->name, a->len);
}

static struct emstar_topic *find_topic(struct emstar_inotify *inotify, int wd, const char *name,
				       size_t len)
{
	const struct emstar_topic key = { wd, name, len };
	struct emstar_topic **found = tfind(&key, &inotify->topics, compare_topics);

	return found ? *found : NULL;
}

static struct emstar_topic *add_topic(struct emstar_inotify *inotify, int wd, const char *name,
				      size_t len)
{
	struct emstar_topic *topic = malloc(sizeof(*topic) + len);

	if (!topic)
		return NULL;
	*topic = (struct emstar_topic){ wd, topic->copy, len };
	memcpy(topic->copy, name, len);
	emstar_list_init(&topic->subscriptions);
	if (tsearch(topic, &inotify->topics, compare_topics))
		return topic;
	free(topic);
	return NULL;
}

/* Returns false for lack of memory. */
static bool subscribe(struct emstar_device_wait *wait, struct emstar_subscription *subscription,
		      int wd, const char *name, size_t len)
{
	struct emstar_topic *topic = find_topic(wait->inotify, wd, name, len) ?:
					     add_topic(wait->inotify, wd, name, len);

	if (!topic)
		return false;
	subscription->wait = wait;
	subscription->topic = topic;
	emstar_list_append(&topic->subscriptions, &subscription->node);
	return true;
}

static void unsubscribe(struct emstar_subscription *subscription)
{
	struct emstar_topic *topic = subscription->topic;

	if (!topic)
		return;
	subscription->topic = NULL;
	emstar_list_remove(&subscription->node);
	if (emstar_list_empty(&topic->subscriptions)) {
		tdelete(topic, &subscription->wait->inotify->topics, compare_topics);
		free(topic);
	}
}

static void wake_all(struct emstar_inotify *inotify)
{
	const struct emstar_list *all = &inotify->waits;

	for (struct emstar_list *node = all->next; node != all; node = node->next)
		emstar_timer_reset(*to_wait(node)->timer, 0);
}

static void wake_one(struct emstar_subscription *subscription, uint32_t mask)
{
	struct emstar_device_wait *wait = subscription->wait;

	emstar_timer_reset(*wait->timer, 0);
	if (subscription != &wait->steps[wait->nr_steps - 1].entry || mask & IN_ISDIR)
		return;
	wait->appeared |= !!(mask & IN_CREATE);
	wait->missed |= wait->appeared && mask & IN_DELETE;
}

static void dispatch_event(struct emstar_inotify *inotify, const struct inotify_event *event)
{
	const char *name = event->len ? event->name : "";
	struct emstar_topic *topic = find_topic(inotify, event->wd, name, strlen(name));

	if (event->mask & IN_Q_OVERFLOW)
		wake_all(inotify);
	if (!topic)
		return;
	for (struct emstar_list *node = topic->subscriptions.next; node != &topic->subscriptions;
	     node = node->next)
		wake_one(to_subscription(node), event->mask);
}

/* Reads every queued event, so that a wait which starts later sees none from before its start. */
static int read_events(struct emstar_event *reader, int fd, uint32_t revents, void *inotify)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t len;

	while ((len = read(fd, buffer, sizeof(buffer))) > 0) {
		for (const char *at = buffer; at < buffer + len;) {
			const struct inotify_event *event = (const void *)at;

			dispatch_event(inotify, event);
			at += sizeof(*event) + event->len;
		}
	}
	return EMSTAR_RENEW;
}

static int close_idle(struct emstar_event *linger, void *inotify)
{
	emstar_inotify_close(inotify);
	return EMSTAR_DONE;
}

void emstar_inotify_init(struct emstar_inotify *inotify, struct emstar_loop *loop)
{
	*inotify = (struct emstar_inotify){ .loop = loop, .fd = -1 };
	emstar_list_init(&inotify->waits);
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
					.handler = read_events, .data = inotify),
			    &inotify->reader);
	if (!err)
		err = emstar_timer_add(inotify->loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER,
						   .handler = close_idle, .data = inotify),
				       &inotify->linger);
	if (err)
		emstar_inotify_close(inotify);
	return err;
}

/* The kernel gives one watch for a directory, however many ask for it. */
static void drop_watch_if_unused(struct emstar_inotify *inotify, int wd)
{
	if (wd >= 0 && !find_topic(inotify, wd, "", 0) && !emstar_loop_is_inherited(inotify->loop))
		inotify_rm_watch(inotify->fd, wd);
}

/*
 * Moves @step to the watch @wd, or to none if @wd is negative. Returns whether the step now has a
 * watch, which can also be false for lack of memory.
 */
static bool set_watch(struct emstar_device_wait *wait, struct emstar_wait_step *step, int wd)
{
	int old = step->entry.topic ? step->entry.topic->wd : -1;

	if (old == wd)
		return wd >= 0;
	unsubscribe(&step->directory);
	unsubscribe(&step->entry);
	drop_watch_if_unused(wait->inotify, old);
	if (wd < 0)
		return false;
	if (subscribe(wait, &step->directory, wd, "", 0) &&
	    subscribe(wait, &step->entry, wd, step->name, step->len))
		return true;
	unsubscribe(&step->directory);
	drop_watch_if_unused(wait->inotify, wd);
	return false;
}

/* Returns a watch, -ENOENT if the path cannot be followed this far, or another negative errno. */
static int watch_directory(const struct emstar_device_wait *wait,
			   const struct emstar_wait_step *step)
{
	size_t len = step->name - wait->path;
	char dir[PATH_MAX];
	struct statfs fs;
	int wd;

	memcpy(dir, wait->path, len);
	memcpy(dir + len, ".", sizeof("."));
	if (statfs(dir, &fs))
		return errno == ENOTDIR || errno == EACCES ? -ENOENT : -errno;
	if (fs.f_type != EMSTAR_SUPER_MAGIC)
		return -ENOTTY;
	wd = inotify_add_watch(wait->inotify->fd, dir, CHANGES);
	return wd < 0 ? -errno : wd;
}

/* @path, which is shorter than PATH_MAX, and the reference @timer must outlive the wait. */
int emstar_device_wait_init(struct emstar_device_wait *wait, struct emstar_inotify *inotify,
			    const char *path, struct emstar_event **timer)
{
	size_t most = 1;

	for (const char *at = path; *at; at++)
		most += *at == '/';
	*wait = (struct emstar_device_wait){ .inotify = inotify, .timer = timer, .path = path };
	emstar_list_init(&wait->node);
	wait->steps = calloc(most, sizeof(*wait->steps));
	if (!wait->steps)
		return -ENOMEM;
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		size_t len = strcspn(path, "/");

		wait->steps[wait->nr_steps++] = (struct emstar_wait_step){ path, len };
		path += len;
	}
	return 0;
}

/* The wait may be all zeroes. */
void emstar_device_wait_free(struct emstar_device_wait *wait)
{
	if (wait->steps)
		emstar_device_wait_stop(wait);
	free(wait->steps);
	wait->steps = NULL;
}

/*
 * Watches the path as it is now. The watches are added from the top down, so anything that is
 * created meanwhile is in a directory that is already watched. Returns whether the next change is
 * sure to be noticed.
 */
bool emstar_device_wait_start(struct emstar_device_wait *wait)
{
	bool reliable = false, watched;
	int wd = 0;

	if (inotify_open(wait->inotify))
		return false;
	if (emstar_list_empty(&wait->node))
		emstar_list_append(&wait->inotify->waits, &wait->node);
	for (size_t i = 0; i < wait->nr_steps; i++) {
		if (wd != -ENOENT)
			wd = watch_directory(wait, &wait->steps[i]);
		watched = set_watch(wait, &wait->steps[i], wd);
		if (wd != -ENOENT)
			reliable = watched;
	}
	return reliable;
}

void emstar_device_wait_stop(struct emstar_device_wait *wait)
{
	struct emstar_inotify *inotify = wait->inotify;

	if (emstar_list_empty(&wait->node))
		return;
	for (size_t i = 0; i < wait->nr_steps; i++)
		set_watch(wait, &wait->steps[i], -1);
	emstar_list_remove(&wait->node);
	wait->appeared = false;
	if (emstar_list_empty(&inotify->waits) && !emstar_loop_is_inherited(inotify->loop))
		emstar_timer_reset(inotify->linger, LINGER);
}
