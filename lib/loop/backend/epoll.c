// SPDX-License-Identifier: MIT
/* The epoll back end. The poller's queue holds the files that epoll refuses. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "loop/backend/poller.h"

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLPRI == EPOLLPRI &&
		       POLLERR == EPOLLERR && POLLHUP == EPOLLHUP && POLLRDHUP == EPOLLRDHUP,
	       "events pass between poll and epoll as they are");

struct epoll {
	int fd; /* -1 if the set must be built again */
	/* Has room for every fd, so that one round sees all that are ready. */
	struct epoll_event *ready;
	size_t room, nr_fds;
};

static int control(struct emstar_poller *poller, int op, int fd)
{
	struct epoll *epoll = poller->state;
	struct epoll_event event = {
		.events = poller->slots[fd].events,
		.data.u64 = emstar_poller_token(poller, fd),
	};

	return epoll_ctl(epoll->fd, op, fd, &event) ? -errno : 0;
}

static int epoll_expose(struct emstar_poller *poller)
{
	struct epoll *epoll = poller->state;

	return epoll->fd < 0 ? 0 : emstar_poller_add_outer(poller, epoll->fd);
}

static void drop_set(struct emstar_poller *poller)
{
	struct epoll *epoll = poller->state;

	if (poller->outer_fd >= 0)
		epoll_ctl(poller->outer_fd, EPOLL_CTL_DEL, epoll->fd, NULL);
	close(epoll->fd);
	epoll->fd = -1;
}

static int build_set(struct emstar_poller *poller)
{
	struct epoll *epoll = poller->state;
	int err;

	epoll->fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll->fd < 0)
		return -errno;
	err = poller->outer_fd < 0 ? 0 : epoll_expose(poller);
	for (size_t fd = 0; !err && fd < poller->nr_slots; fd++) {
		if (poller->slots[fd].owner)
			err = control(poller, EPOLL_CTL_ADD, fd);
		/* Other errors concern only one fd, which is unpollable or has been closed. */
		if (err != -ENOMEM && err != -ENOSPC)
			err = 0;
	}
	if (err)
		drop_set(poller);
	return err;
}

static int ensure_set(struct emstar_poller *poller)
{
	struct epoll *epoll = poller->state;

	return epoll->fd < 0 ? build_set(poller) : 0;
}

static int epoll_open(struct emstar_poller *poller)
{
	poller->state = calloc(1, sizeof(struct epoll));
	return poller->state ? build_set(poller) : -ENOMEM;
}

static void epoll_close(struct emstar_poller *poller)
{
	struct epoll *epoll = poller->state;

	if (epoll->fd >= 0)
		close(epoll->fd);
	free(epoll->ready);
	free(epoll);
}

static int make_room(struct epoll *epoll)
{
	size_t room = 2 * epoll->room + 64;
	struct epoll_event *ready;

	if (epoll->nr_fds < epoll->room)
		return 0;
	ready = reallocarray(epoll->ready, room, sizeof(*ready));
	if (!ready)
		return -ENOMEM;
	epoll->ready = ready;
	epoll->room = room;
	return 0;
}

static int epoll_add(struct emstar_poller *poller, int fd)
{
	struct emstar_slot *slot = &poller->slots[fd];
	struct epoll *epoll = poller->state;
	int err = make_room(epoll);

	if (!err)
		err = ensure_set(poller);
	if (err)
		return err;
	slot->generation++;
	err = control(poller, EPOLL_CTL_ADD, fd);
	if (err == -EEXIST)
		err = control(poller, EPOLL_CTL_MOD, fd);
	if (err && err != -EPERM) {
		slot->generation--;
		return err;
	}
	slot->unpollable = err == -EPERM;
	if (slot->unpollable)
		emstar_poller_enqueue(poller, fd);
	epoll->nr_fds += !slot->owner;
	return 0;
}

static int epoll_change(struct emstar_poller *poller, int fd)
{
	int err = ensure_set(poller);

	return err || poller->slots[fd].unpollable ? err : control(poller, EPOLL_CTL_MOD, fd);
}

static void epoll_remove(struct emstar_poller *poller, int fd)
{
	struct emstar_slot *slot = &poller->slots[fd];
	struct epoll *epoll = poller->state;

	if (!slot->unpollable)
		control(poller, EPOLL_CTL_DEL, fd);
	slot->unpollable = false;
	slot->generation++;
	epoll->nr_fds--;
}

/*
 * Unpollable files are always ready, as with poll(). Returns whether any of them is wanted for
 * reading or writing.
 */
static bool scan_unpollable(struct emstar_poller *poller, bool report)
{
	size_t kept = 0;
	bool any = false;

	for (size_t i = 0; i < poller->nr_queued; i++) {
		struct emstar_slot *slot = &poller->slots[poller->queue[i]];

		slot->queued = slot->unpollable;
		if (!slot->queued)
			continue;
		poller->queue[kept++] = poller->queue[i];
		any |= !!(slot->events & (POLLIN | POLLOUT));
		if (report)
			poller->report(slot->owner, POLLIN | POLLOUT);
	}
	poller->nr_queued = kept;
	return any;
}

static int epoll_collect(struct emstar_poller *poller, bool block)
{
	struct epoll *epoll = poller->state;
	int err = ensure_set(poller);
	bool orphans = false;
	int count;

	if (err)
		return err;
	if (scan_unpollable(poller, true))
		block = false;
	count = epoll_wait(epoll->fd, epoll->ready, epoll->room, block ? -1 : 0);
	if (count < 0)
		return errno == EINTR ? 0 : -errno;
	for (int i = 0; i < count; i++) {
		int fd = emstar_poller_token_fd(poller, epoll->ready[i].data.u64);

		if (fd < 0)
			orphans = true;
		else
			poller->report(poller->slots[fd].owner, epoll->ready[i].events);
	}
	/*
	 * An fd was closed before its event ended, and its file is still open in a duplicate or in
	 * a child process. No system call can remove that entry, and it would wake the loop for
	 * ever, so the set must be built again.
	 */
	if (orphans)
		drop_set(poller);
	return 0;
}

static bool epoll_park(struct emstar_poller *poller)
{
	return !ensure_set(poller) && !scan_unpollable(poller, false);
}

const struct emstar_backend emstar_epoll_backend = {
	.name = "epoll",
	.open = epoll_open,
	.close = epoll_close,
	.add = epoll_add,
	.change = epoll_change,
	.remove = epoll_remove,
	.wait = epoll_collect,
	.expose = epoll_expose,
	.park = epoll_park,
};
