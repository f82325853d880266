// SPDX-License-Identifier: MIT
/*
 * Fd events. The events of one fd form a circular list, the ring, and the oldest owns the fd's slot
 * in the poller. The poller waits for every poll bit that any of them wants. The slot counts the
 * events that want each bit, so adding, changing or ending an event takes the same time however
 * many share its fd.
 */
#include "base/opts.h"
#include "loop/core.h"

#define VALID_EVENTS (POLLIN | POLLOUT | POLLPRI | POLLRDHUP | POLLERR | POLLHUP)

struct fd_event {
	struct emstar_event event;
	emstar_fd_fn handler;
	struct emstar_list ring;
	int fd; /* -1 until it has been added; then in the ring unless it is held */
	uint16_t events; /* always with POLLERR and POLLHUP */
	uint16_t revents;
};

_Static_assert(sizeof(struct fd_event) <= EMSTAR_FD_EVENT_SIZE, "it fits in the pool");

#define to_fd_event(ptr) emstar_container_of(ptr, struct fd_event, event)

static const uint16_t optional_events[EMSTAR_NR_OPTIONAL_EVENTS] = { POLLIN, POLLOUT, POLLPRI,
								     POLLRDHUP };

static void count_wants(struct emstar_slot *slot, uint32_t events, int change)
{
	for (int i = 0; i < EMSTAR_NR_OPTIONAL_EVENTS; i++)
		if (events & optional_events[i])
			slot->nr_wanting[i] += change;
}

static uint32_t wanted_in(const struct emstar_slot *slot)
{
	uint32_t events = POLLERR | POLLHUP;

	for (int i = 0; i < EMSTAR_NR_OPTIONAL_EVENTS; i++)
		if (slot->nr_wanting[i])
			events |= optional_events[i];
	return events;
}

static struct fd_event *next_in_ring(const struct fd_event *self)
{
	return emstar_container_of(self->ring.next, struct fd_event, ring);
}

static void join_ring(struct emstar_slot *slot, struct fd_event *self)
{
	struct fd_event *oldest = slot->owner;

	emstar_list_init(&self->ring);
	if (oldest)
		emstar_list_append(&oldest->ring, &self->ring);
	else
		slot->owner = self;
	count_wants(slot, self->events, 1);
}

static void leave_ring(struct emstar_slot *slot, struct fd_event *self)
{
	if (slot->owner == self)
		slot->owner = emstar_list_empty(&self->ring) ? NULL : next_in_ring(self);
	emstar_list_remove(&self->ring);
	count_wants(slot, self->events, -1);
}

void emstar_fd_collect(void *first, uint32_t revents)
{
	struct fd_event *each = first;

	do {
		if (revents & each->events) {
			each->revents = revents & each->events;
			emstar_event_make_ready(&each->event);
		}
		each = next_in_ring(each);
	} while (each != first);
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
	struct emstar_slot *slot;

	emstar_list_remove(&event->ready);
	if (self->fd < 0 || event->held)
		return;
	slot = &poller->slots[self->fd];
	leave_ring(slot, self);
	/* A forked child shares the kernel's poll set with its parent, and must not change it. */
	if (emstar_loop_forked(event->loop))
		return;
	if (slot->owner)
		emstar_poller_change(poller, self->fd, wanted_in(slot));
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
	join_ring(&poller->slots[fd], self);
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
	if (err) {
		emstar_event_keep_data(event);
		emstar_event_destroy(event);
	}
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

static void replace_wants(struct emstar_slot *slot, struct fd_event *self, uint32_t events)
{
	count_wants(slot, self->events, -1);
	self->events = events;
	count_wants(slot, self->events, 1);
}

static int change_attached(struct fd_event *self, uint32_t events)
{
	struct emstar_poller *poller = &self->event.loop->poller;
	struct emstar_slot *slot = &poller->slots[self->fd];
	uint32_t before = self->events;
	int err;

	replace_wants(slot, self, events);
	err = emstar_poller_change(poller, self->fd, wanted_in(slot));
	if (err)
		replace_wants(slot, self, before);
	return err;
}

int emstar_fd_set_events(struct emstar_event *event, uint32_t events)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_FD);
	struct fd_event *self;

	if (err)
		return err;
	if (events & ~VALID_EVENTS)
		return -EINVAL;
	if (emstar_loop_forked(event->loop))
		return -ECHILD;

	self = to_fd_event(event);
	events |= POLLERR | POLLHUP;
	if (event->held) {
		self->events = events;
		return 0;
	}
	err = change_attached(self, events);
	if (err)
		return err;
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
