// SPDX-License-Identifier: MIT
/*
 * Notifications. The thread that sets ->pending pushes the notification on the loop's ->new_raises,
 * a lock-free stack. The loop only ever takes the whole stack, so there is no ABA problem. The loop
 * clears ->pending just before it calls the handler. It does so with an exchange, which reads from
 * the last raise and so synchronizes with all of them.
 */
#include <emstar/notify.h>

#include "base/opts.h"
#include "loop/core.h"

struct emstar_notify {
	struct emstar_event event;
	emstar_event_fn handler;
	struct emstar_notify *next; /* in ->new_raises */
	atomic_bool pending;
};

_Static_assert(sizeof(struct emstar_notify) <= EMSTAR_EVENT_SIZE, "it fits in the pool");

#define to_notify(ptr) emstar_container_of(ptr, struct emstar_notify, event)

/* Move ->new_raises to the end of the raised list, oldest first. */
static void take_new_raises(struct emstar_loop *loop)
{
	struct emstar_list *later = &loop->raised;

	if (!atomic_load_explicit(&loop->new_raises, memory_order_relaxed))
		return;
	for (struct emstar_notify *n = atomic_exchange(&loop->new_raises, NULL); n; n = n->next) {
		emstar_list_append(later, &n->event.ready);
		later = &n->event.ready;
	}
}

void emstar_notify_collect(struct emstar_loop *loop)
{
	take_new_raises(loop);
	while (!emstar_list_empty(&loop->raised)) {
		struct emstar_list *link = loop->raised.next;

		emstar_list_remove(link);
		emstar_event_make_ready(emstar_container_of(link, struct emstar_event, ready));
	}
}

static int notify_fire(struct emstar_event *event)
{
	atomic_exchange(&to_notify(event)->pending, false);
	return to_notify(event)->handler(event, event->data);
}

/* An entry cannot be removed from the middle of ->new_raises, so move all to the raised list. */
static void notify_stop(struct emstar_event *event)
{
	take_new_raises(event->loop);
}

const struct emstar_event_ops emstar_notify_ops = {
	.name = "notify",
	.fire = notify_fire,
	.stop = notify_stop,
	.release = emstar_event_free,
};

int emstar_notify_add(struct emstar_loop *loop, const struct emstar_notify_opts *given,
		      struct emstar_event **ref)
{
	struct emstar_notify_opts opts;
	struct emstar_event *event;
	int err;

	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (!opts.handler)
		return -EINVAL;
	if (ref && *ref)
		return -EBUSY;
	err = emstar_event_new(loop, EMSTAR_TYPE_NOTIFY, &opts.event, NULL, &event);
	if (err)
		return err;
	event->data = opts.data;
	to_notify(event)->handler = opts.handler;
	atomic_init(&to_notify(event)->pending, false);

	/* A signal handler may raise through the reference as soon as it is set. */
	atomic_signal_fence(memory_order_release);
	event->ref = ref;
	if (ref)
		*ref = event;
	return 0;
}

int emstar_notify_raise(struct emstar_event *event)
{
	int err = emstar_event_check(event, EMSTAR_TYPE_NOTIFY);
	struct emstar_notify *notify, *newest;
	struct emstar_loop *loop;

	if (err)
		return err;
	notify = to_notify(event);
	loop = event->loop;
	if (atomic_exchange(&notify->pending, true))
		return 0;

	emstar_wake_begin(loop);
	newest = atomic_load_explicit(&loop->new_raises, memory_order_relaxed);
	do {
		notify->next = newest;
	} while (!atomic_compare_exchange_weak(&loop->new_raises, &newest, notify));
	emstar_wake_end(loop);
	return 0;
}
