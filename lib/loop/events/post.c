// SPDX-License-Identifier: MIT
/*
 * Posted tasks. Another thread allocates the event with malloc() and pushes it on the loop's
 * ->new_posts, a lock-free stack that the loop only ever takes whole. The loop empties the stack
 * before it queues a task of its own, so a task never overtakes one that was known to have been
 * posted.
 */
#include <stdlib.h>

#include "base/opts.h"
#include "loop/core.h"
#include "loop/events/post.h"

struct emstar_post {
	struct emstar_event event;
	emstar_post_fn handler;
	void (*discard)(void *data);
	union {
		struct emstar_post *next; /* in ->new_posts */
		bool on_heap; /* once it has left ->new_posts */
	};
};

_Static_assert(sizeof(struct emstar_post) <= EMSTAR_EVENT_SIZE, "it fits in the pool");

#define to_post(ptr) emstar_container_of(ptr, struct emstar_post, event)

static void enqueue(struct emstar_event *event)
{
	emstar_list_append(&event->loop->tasks[emstar_event_level(event)], &event->ready);
	event->loop->nr_tasks++;
}

static void dequeue(struct emstar_event *event)
{
	if (emstar_list_empty(&event->ready))
		return;
	emstar_list_remove(&event->ready);
	event->loop->nr_tasks--;
}

void emstar_post_collect(struct emstar_loop *loop)
{
	struct emstar_post *post, *next, *oldest = NULL;

	if (!atomic_load_explicit(&loop->new_posts, memory_order_relaxed))
		return;
	for (post = atomic_exchange(&loop->new_posts, NULL); post; post = next) {
		next = post->next;
		post->next = oldest;
		oldest = post;
	}
	for (post = oldest; post; post = next) {
		next = post->next;
		post->on_heap = true;
		emstar_list_append(&loop->events, &post->event.sibling);
		enqueue(&post->event);
	}
}

int emstar_post_serve_one(struct emstar_loop *loop)
{
	emstar_post_collect(loop);
	if (!loop->nr_tasks || emstar_loop_forked(loop))
		return 0;

	for (struct emstar_list *queue = loop->tasks;; queue++) {
		struct emstar_event *event = emstar_container_of(queue->next, struct emstar_event,
								 ready);

		if (emstar_list_empty(queue))
			continue;
		dequeue(event);
		emstar_event_serve(event);
		return 1;
	}
}

static int post_fire(struct emstar_event *event)
{
	to_post(event)->discard = NULL;
	emstar_event_destroy(event);
	to_post(event)->handler(event->loop, event->data);
	return EMSTAR_DONE;
}

static void post_stop(struct emstar_event *event)
{
	dequeue(event);
	if (!to_post(event)->discard)
		return;
	event->loop->callbacks++;
	to_post(event)->discard(event->data);
	event->loop->callbacks--;
}

static int post_resume(struct emstar_event *event)
{
	emstar_post_collect(event->loop);
	enqueue(event);
	return 0;
}

static void post_reprioritize(struct emstar_event *event)
{
	if (emstar_list_empty(&event->ready))
		return;
	dequeue(event);
	post_resume(event);
}

static void post_release(struct emstar_event *event)
{
	if (!to_post(event)->on_heap) {
		emstar_event_free(event);
		return;
	}
	event->loop->callbacks++;
	emstar_event_free_extra(event);
	event->loop->callbacks--;
	free(to_post(event));
}

const struct emstar_event_ops emstar_post_ops = {
	.name = "task",
	.fire = post_fire,
	.pause = dequeue,
	.resume = post_resume,
	.reprioritize = post_reprioritize,
	.stop = post_stop,
	.release = post_release,
};

static int read_opts(struct emstar_post_opts *opts, const struct emstar_post_opts *given)
{
	int err = emstar_opts_read(opts, given);

	return !err && !opts->handler ? -EINVAL : err;
}

static void fill(struct emstar_post *post, const struct emstar_post_opts *opts)
{
	post->event.type = EMSTAR_TYPE_POST;
	post->event.data = opts->data;
	post->handler = opts->handler;
	post->discard = opts->discard;
	post->on_heap = false;
}

int emstar_post_add(struct emstar_loop *loop, const struct emstar_post_opts *given,
		    struct emstar_event **ref)
{
	struct emstar_post_opts opts;
	struct emstar_event *event;
	int err = read_opts(&opts, given);

	if (!err)
		err = emstar_event_new(loop, EMSTAR_TYPE_POST, &opts.event, ref, &event);
	if (err)
		return err;
	fill(to_post(event), &opts);
	if (!event->held)
		post_resume(event);
	emstar_loop_changed(loop);
	return 0;
}

int emstar_post_prepare(struct emstar_loop *loop, const struct emstar_post_opts *given,
			struct emstar_event **event)
{
	struct emstar_post_opts opts;
	struct emstar_post *post;
	int err = read_opts(&opts, given);

	if (!err)
		err = opts.event.parent ? -EINVAL :
					  emstar_event_check_opts(loop, &opts.event, NULL);
	if (err)
		return err;
	post = malloc(sizeof(*post));
	if (!post || emstar_event_prepare(&post->event, loop, &opts.event)) {
		free(post);
		return -ENOMEM;
	}
	fill(post, &opts);
	*event = &post->event;
	return 0;
}

void emstar_post_abandon(struct emstar_event *event)
{
	free(event->extra);
	free(to_post(event));
}

void emstar_post_send(struct emstar_event *event)
{
	struct emstar_post *post = to_post(event), *newest;
	struct emstar_loop *loop = event->loop;

	emstar_wake_begin(loop);
	newest = atomic_load_explicit(&loop->new_posts, memory_order_relaxed);
	do {
		post->next = newest;
	} while (!atomic_compare_exchange_weak(&loop->new_posts, &newest, post));
	emstar_wake_end(loop);
}

int emstar_loop_post(struct emstar_loop *loop, const struct emstar_post_opts *opts)
{
	struct emstar_event *event;
	int err = emstar_post_prepare(loop, opts, &event);

	if (!err)
		emstar_post_send(event);
	return err;
}
