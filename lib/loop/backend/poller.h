/* SPDX-License-Identifier: MIT */
/* The poller, which waits for the loop's fds, and the interface of its back ends. */
#ifndef EMSTAR_LOOP_BACKEND_POLLER_H
#define EMSTAR_LOOP_BACKEND_POLLER_H

#include <errno.h>
#include <sys/epoll.h>

#include <emstar/base.h>

struct emstar_poller;

#define EMSTAR_NR_OPTIONAL_EVENTS 4 /* all but POLLERR and POLLHUP */

/* The state of one fd number. */
struct emstar_slot {
	void *owner; /* passed to the poller's ->report; NULL if the number is not in use */
	int nr_wanting[EMSTAR_NR_OPTIONAL_EVENTS]; /* fd.c: how many events want each */
	/* Distinguishes the kernel's events for this use of the number from earlier ones. */
	uint32_t generation;
	uint16_t events;
	bool queued : 1;
	bool unpollable : 1; /* epoll: the kernel refused to add the file */
	bool armed : 1; /* io_uring: a poll of this generation is in the ring */
	bool multishot : 1; /* io_uring: a one-shot poll would complete at once on POLLRDHUP */
	bool will_wake : 1; /* io_uring: see emstar_poller_expect_wake() */
};

/* A way to wait for fds, level-triggered. A slot's ->events is set before ->add or ->change. */
struct emstar_backend {
	const char *name;
	int (*open)(struct emstar_poller *poller);
	/* Called even if open failed. It must not change kernel state that a parent shares. */
	void (*close)(struct emstar_poller *poller);
	/* The number may be in use already, and may have been closed and opened since. */
	int (*add)(struct emstar_poller *poller, int fd);
	int (*change)(struct emstar_poller *poller, int fd);
	/* On return the kernel holds no reference to the file. */
	void (*remove)(struct emstar_poller *poller, int fd);
	/* Report every fd that is ready. It may return with none, even if told to block. */
	int (*wait)(struct emstar_poller *poller, bool block);
	/* Add to the outer set an fd that is readable whenever ->wait would find an event. */
	int (*expose)(struct emstar_poller *poller);
	/* Get ready for a sleep on the outer fd. Returns false if an event is ready already. */
	bool (*park)(struct emstar_poller *poller);
};

extern const struct emstar_backend emstar_epoll_backend, emstar_uring_backend;

struct emstar_poller {
	const struct emstar_backend *backend;
	void *state; /* the back end's */
	void (*report)(void *owner, uint32_t revents);
	struct emstar_slot *slots; /* by fd */
	int *queue; /* fds for the back end to look at in its next wait; has room for nr_slots */
	size_t nr_slots, nr_queued;
	int outer_fd; /* an epoll set for another loop to poll, or -1 until one asks */
};

int emstar_poller_open(struct emstar_poller *poller, const char *backend);
void emstar_poller_close(struct emstar_poller *poller);
int emstar_poller_add(struct emstar_poller *poller, int fd, uint32_t events);
int emstar_poller_change(struct emstar_poller *poller, int fd, uint32_t events);
void emstar_poller_remove(struct emstar_poller *poller, int fd);
int emstar_poller_expose(struct emstar_poller *poller, int wake_fd);

/*
 * For the handler of @fd, which promises two things until @fd is next reported. The file wakes its
 * pollers if it stays ready or becomes ready, and a wake-up says exactly what is ready. A back end
 * then need not poll the file itself. Under an outer loop it still does, because there any time may
 * pass between a wake-up and the next round.
 */
static inline void emstar_poller_expect_wake(struct emstar_poller *poller, int fd)
{
	poller->slots[fd].will_wake = poller->outer_fd < 0;
}

/* For back ends. */
static inline int emstar_poller_add_outer(struct emstar_poller *poller, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(poller->outer_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static inline void emstar_poller_enqueue(struct emstar_poller *poller, int fd)
{
	if (poller->slots[fd].queued)
		return;
	poller->slots[fd].queued = true;
	poller->queue[poller->nr_queued++] = fd;
}

/* A token identifies an fd and its generation. The kernel returns it with each event. */
static inline uint64_t emstar_poller_token(const struct emstar_poller *poller, int fd)
{
	return (uint64_t)poller->slots[fd].generation << 32 | (uint32_t)fd;
}

/* The fd that a token stands for, or -1 if it is from an earlier generation. */
static inline int emstar_poller_token_fd(const struct emstar_poller *poller, uint64_t token)
{
	int fd = (int)(uint32_t)token;

	return token == emstar_poller_token(poller, fd) ? fd : -1;
}

#endif
