/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LOOP_BACKEND_POLLER_H
#define EMSTAR_LOOP_BACKEND_POLLER_H

#include <errno.h>
#include <sys/epoll.h>

#include <emstar/base.h>

struct emstar_poller;

#define EMSTAR_NR_OPTIONAL_EVENTS 4 /* all but POLLERR and POLLHUP */

/* What is known of one fd number. */
struct emstar_slot {
	void *owner; /* for emstar_poller's report; NULL if the number is not in use */
	int nr_wanting[EMSTAR_NR_OPTIONAL_EVENTS]; /* fd.c: how many events want each */
	uint32_t
		generation; /* tells the kernel's events for this use from those for earlier ones */
	uint16_t events;
	bool queued : 1;
	bool unpollable : 1; /* epoll: it refused the file */
	bool armed : 1; /* io_uring: a poll of this generation is in the ring */
	bool multishot : 1; /* io_uring: a one-shot poll would complete at once, for nothing */
};

/* A way to wait for fds, level-triggered. A slot's events are set before it is told of them. */
struct emstar_backend {
	const char *name;
	int (*open)(struct emstar_poller *poller);
	/* Called even if open failed. It must not change what a parent process may share. */
	void (*close)(struct emstar_poller *poller);
	/* The number may be in use already, and may have been closed and opened since. */
	int (*add)(struct emstar_poller *poller, int fd);
	int (*change)(struct emstar_poller *poller, int fd);
	/* On return the kernel holds no reference to the file. */
	void (*remove)(struct emstar_poller *poller, int fd);
	/* Report every fd that is ready. It may return with none, even if told to block. */
	int (*wait)(struct emstar_poller *poller, bool block);
	/* Add to the outer fd something that is readable when wait would find an event. */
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
	int *queue; /* fds that the back end will look at in its next wait; as long as slots */
	size_t nr_slots, nr_queued;
	int outer_fd; /* an epoll set for another loop to poll, or -1 until one asks */
};

int emstar_poller_open(struct emstar_poller *poller, const char *backend);
void emstar_poller_close(struct emstar_poller *poller);
int emstar_poller_add(struct emstar_poller *poller, int fd, uint32_t events);
int emstar_poller_change(struct emstar_poller *poller, int fd, uint32_t events);
void emstar_poller_remove(struct emstar_poller *poller, int fd);
int emstar_poller_expose(struct emstar_poller *poller, int wake_fd);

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

/* A token goes to the kernel and comes back with each event. */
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
