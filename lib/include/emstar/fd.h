/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_FD_H
#define EMSTAR_FD_H

#include <poll.h>

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_fd_fn - the handler of an fd event
 * @event: the event, valid until the handler returns even if it is destroyed
 * @fd: the fd
 * @revents: which of the events asked for are ready, with POLLERR and POLLHUP
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_fd_fn)(struct emstar_event *event, int fd, uint32_t revents, void *data);

/**
 * struct emstar_fd_opts - options for emstar_fd_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @fd: stays the caller's. Close it after destroying the event, in a handler that then returns
 *      EMSTAR_DONE, or in the event's free_data.
 * @events: any of POLLIN, POLLOUT, POLLPRI and POLLRDHUP. As with poll(), POLLERR and POLLHUP are
 *          reported whether or not they are asked for.
 * @handler: called once in every round that finds the fd ready; required
 * @data: passed to @handler
 *
 * An fd may have several events. An fd that cannot be polled, such as a regular file, is always
 * ready to read and write. An earlier handler in the round may have consumed the data or the space
 * that made the fd ready, so an fd that others read or write should be non-blocking.
 */
struct emstar_fd_opts {
	size_t size;
	struct emstar_event_opts event;
	int fd;
	uint32_t events;
	emstar_fd_fn handler;
	void *data;
};

/**
 * emstar_fd_add() - add a level-triggered event for an fd
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, -EBADF, another error of epoll_ctl(), or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_fd_add(struct emstar_loop *loop, const struct emstar_fd_opts *opts,
				struct emstar_event **ref);

/**
 * emstar_fd_set_events() - change what an fd event waits for
 * @event: the event, or NULL
 * @events: as in &struct emstar_fd_opts; an event bit that is left out is no longer reported, even
 *          in this round
 *
 * Return: 0, -ENOENT, -EINVAL, -ECHILD, or an error of epoll_ctl().
 */
EMSTAR_EXPORT int emstar_fd_set_events(struct emstar_event *event, uint32_t events);

/**
 * emstar_fd_get_fd() - get the fd of an fd event
 * @event: the event, or NULL
 *
 * Return: The fd, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_fd_get_fd(const struct emstar_event *event);

EMSTAR_END_DECLS

#endif
