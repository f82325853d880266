// SPDX-License-Identifier: MIT
/* The events of one fd form a chain, and the poller waits for all that any of them wants. */
#include "base/opts.h"
#include "loop/core.h"

#define VALID_EVENTS (POLLIN | POLLOUT | POLLPRI | POLLRDHUP | POLLERR | POLLHUP)

struct fd_event {
	struct emstar_event event;
	emstar_fd_fn handler;
	struct fd_event *next; /* on the same fd, newer */
	int fd; /* -1 until it has been added; then in the chain unless it is held */
	uint16_t events; /* always with POLLERR and POLLHUP */
	uint16_t revents;
};

_Static_assert(sizeof(struct fd_event) <= EMSTAR_EVENT_SIZE, "it fits in the pool");

#define to_fd_event(ptr) emstar_container_of(ptr, struct fd_event, event)

static uint32_t wanted_by(const struct fd_event *chain)
{
	uint32_t events = 0;

	for (; chain; chain = chain->next)
		events |= chain->events;
	return events;
}

/* Put @to in the place of @from, which is NULL for the end, in the chain of @fd. */
static void relink(struct emstar_poller *poller, int fd, struct fd_event *from, struct fd_event *to)
{
	struct fd_event *before = poller->slots[fd].owner;

	if (before == from) {
		poller->slots[fd].owner = to;
		return;
	}
	while (before->next != from)
		before = before->next;
	before->next = to;
}

void emstar_fd_collect(void *first, uint32_t revents)
{
	for (struct fd_event *each = first; each; each = each->next) {
		if (!(revents & each->events))
			continue;
		each->revents = revents & each->events;
		emstar_event_make_ready(&each->event);
	}
}

static int fd_fire(struct emstar_event *event)
{
	struct fd_event *self = to_fd_event(event);

	return self->handler(event, self->fd, self->revents, event->data);
}

static void detach(struct emstar_event *event)
{
	struct emstar_poller *poller = &event->loop->poller;
	struct fd_event *self = to_fd_event(event);
	struct fd_event *rest;

	emstar_list_remove(&event->ready);
	if (self->fd < 0 || event->held)
		return;
	relink(poller, self->fd, self, self->next);
	/* What the kernel holds is shared with the parent. */
	if (emstar_loop_forked(event->loop))
		return;
	rest = poller->slots[self->fd].owner;
	if (rest)
		emstar_poller_change(poller, self->fd, wanted_by(rest));
	else
		emstar_poller_remove(poller, self->fd);
	emstar_loop_changed(event->loop);
}

static int attach(struct fd_event *self, int fd)
{
	struct emstar_poller *poller = &self->event.loop->poller;
	int err = emstar_poller_add(poller, fd, self->events);

	if (err)
		return err;
	self->fd = fd;
	self->next = NULL;
	relink(poller, fd, NULL, self);
	emstar_loop_changed(self->event.loop);
	return 0;
}

static int fd_resume(struct emstar_event *event)
{
	return attach(to_fd_event(event), to_fd_event(event)->fd);
}

/* A paused event leaves the poller, which would go on reporting a hang-up. */
const struct emstar_event_ops emstar_fd_ops = {
	.name = "fd",
	.fire = fd_fire,
	.pause = detach,
	.resume = fd_resume,
	.stop = detach,
	.release = emstar_event_free,
};

int emstar_fd_add(struct emstar_loop *loop, const struct emstar_fd_opts *given,
		  struct emstar_event **ref)
{
	struct emstar_event *event;
	struct emstar_fd_opts opts;
	struct fd_event *self;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!opts.handler || (opts.events & ~VALID_EVENTS))
		return -EINVAL;
	err = emstar_event_new(loop, EMSTAR_TYPE_FD, &opts.event, ref, &event);
	if (err)
		return err;
	event->data = opts.data;
	self = to_fd_event(event);
	self->handler = opts.handler;
	self->fd = -1;
	self->events = opts.events | POLLERR | POLLHUP;
	if (event->held)
		self->fd = opts.fd;
	else
		err = attach(self, opts.fd);
	if (err)
		emstar_event_destroy(event);
	return err;
}

int emstar_fd_add_internal(struct emstar_loop *loop, int fd, emstar_fd_fn handler, void *data)
{
	struct emstar_event *event = NULL;
	int err = emstar_fd_add(loop,
				EMSTAR_OPTS(fd, .event.priority = EMSTAR_PRIORITY_HIGHEST, .fd = fd,
					    .events = POLLIN, .handler = handler, .data = data),
				&event);

	if (event) {
		event->ref = NULL;
		event->internal = true;
	}
	return err;
}

int emstar_fd_set_events(struct emstar_event *event, uint32_t events)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_FD);
	struct emstar_poller *poller;
	struct fd_event *self;
	uint16_t before;

	if (err)
		return err;
	if (events & ~VALID_EVENTS)
		return -EINVAL;
	if (emstar_loop_forked(event->loop))
		return -ECHILD;

	poller = &event->loop->poller;
	self = to_fd_event(event);
	before = self->events;
	self->events = events | POLLERR | POLLHUP;
	if (event->held)
		return 0;
	err = emstar_poller_change(poller, self->fd, wanted_by(poller->slots[self->fd].owner));
	if (err) {
		self->events = before;
		return err;
	}
	if (!emstar_list_empty(&event->ready)) {
		self->revents &= self->events;
		if (!self->revents)
			emstar_list_remove(&event->ready);
	}
	emstar_loop_changed(event->loop);
	return 0;
}

int emstar_fd_get_fd(const struct emstar_event *event)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_FD);

	return err ? err : to_fd_event(event)->fd;
}
