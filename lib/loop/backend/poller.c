// SPDX-License-Identifier: MIT
/* What the back ends share: the choice between them, the table of fds and the outer fd. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <emstar/log.h>

#include "base/memory.h"
#include "loop/backend/poller.h"

#define SPACES " \t\r\n"

#ifdef EMSTAR_NO_URING
static int refuse_uring(struct emstar_poller *poller)
{
	emstar_log(EMSTAR_LOG_ERROR, "this libemstar was built without io_uring: use epoll");
	return -ENOSYS;
}

const struct emstar_backend emstar_uring_backend = { .name = "io_uring", .open = refuse_uring };
#endif

/* The first is the default. */
static const struct emstar_backend *const backends[] = {
	&emstar_epoll_backend,
	&emstar_uring_backend,
	NULL,
};

static const struct emstar_backend *find_backend(const char *text)
{
	const char *word = text ? text + strspn(text, SPACES) : "";
	size_t len = strcspn(word, SPACES);

	if (!len)
		return backends[0];
	if (word[len + strspn(word + len, SPACES)])
		return NULL;
	for (size_t i = 0; backends[i]; i++)
		if (strlen(backends[i]->name) == len && !strncasecmp(backends[i]->name, word, len))
			return backends[i];
	return NULL;
}

int emstar_poller_open(struct emstar_poller *poller, const char *backend)
{
	const char *name = backend ? backend : secure_getenv("EMSTAR_BACKEND");

	poller->backend = find_backend(name);
	if (poller->backend)
		return poller->backend->open(poller);
	emstar_log(EMSTAR_LOG_ERROR, "%s is \"%s\": it must be epoll or io_uring",
		   backend ? "the loop's back end" : "EMSTAR_BACKEND", name);
	return -EINVAL;
}

void emstar_poller_close(struct emstar_poller *poller)
{
	if (poller->state)
		poller->backend->close(poller);
	if (poller->outer_fd >= 0)
		close(poller->outer_fd);
	free(poller->slots);
	free(poller->queue);
}

static int grow(struct emstar_poller *poller, int fd)
{
	size_t count = (size_t)fd + fd / 2 + 64;
	struct emstar_slot *slots;
	int *queue;

	/* Check the fd first, so that a huge invalid number cannot make the table huge. */
	if (fcntl(fd, F_GETFD) < 0)
		return -errno;
	queue = reallocarray(poller->queue, count, sizeof(*queue));
	if (!queue)
		return -ENOMEM;
	poller->queue = queue;
	slots = reallocarray(poller->slots, count, sizeof(*slots));
	if (!slots)
		return -ENOMEM;
	memset(slots + poller->nr_slots, 0, (count - poller->nr_slots) * sizeof(*slots));
	poller->slots = slots;
	poller->nr_slots = count;
	return 0;
}

static int apply(struct emstar_poller *poller, int fd, uint32_t events,
		 int (*backend_op)(struct emstar_poller *poller, int fd))
{
	uint32_t before = poller->slots[fd].events;
	int err;

	poller->slots[fd].events = events;
	err = backend_op(poller, fd);
	if (err)
		poller->slots[fd].events = before;
	return err;
}

/* Wait for @events on @fd, as well as for any from before. The caller then sets the owner. */
int emstar_poller_add(struct emstar_poller *poller, int fd, uint32_t events)
{
	int err = (size_t)fd < poller->nr_slots ? 0 : emstar_check_lock_limit(grow(poller, fd));

	return err ? err :
		     apply(poller, fd, poller->slots[fd].events | events, poller->backend->add);
}

int emstar_poller_change(struct emstar_poller *poller, int fd, uint32_t events)
{
	if (events == poller->slots[fd].events)
		return 0;
	return apply(poller, fd, events, poller->backend->change);
}

/* The caller has cleared the owner. */
void emstar_poller_remove(struct emstar_poller *poller, int fd)
{
	poller->slots[fd].events = 0;
	poller->backend->remove(poller, fd);
}

/*
 * The outer fd is a separate epoll set, so that a back end can replace its own fd. The set holds
 * @wake_fd directly, so wake-ups work whatever state the back end is in.
 */
int emstar_poller_expose(struct emstar_poller *poller, int wake_fd)
{
	int err;

	poller->outer_fd = epoll_create1(EPOLL_CLOEXEC);
	if (poller->outer_fd < 0)
		return -errno;
	err = emstar_poller_add_outer(poller, wake_fd);
	if (!err)
		err = poller->backend->expose(poller);
	if (err) {
		close(poller->outer_fd);
		poller->outer_fd = -1;
	}
	return err;
}
