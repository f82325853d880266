// SPDX-License-Identifier: MIT
/*
 * Message queues from other threads to a loop. Senders fill one buffer under a lock, while the loop
 * drains the other without it. So the loop is woken, and takes the lock, only once for each batch.
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include <emstar/notify.h>
#include <emstar/queue.h>

#include "base/opts.h"
#include "base/thread.h"
#include "loop/core.h"
#include "loop/kind.h"

#define DEFAULT_CAPACITY 1024
#define DEFAULT_MAX_SIZE 256
#define PREFETCH_AHEAD 512
#define MAX_BUFFER ((size_t)512 << 20)

struct message {
	size_t len;
	max_align_t bytes[];
};

struct batch {
	char *start, *next, *end;
};

/* The part of a queue that senders share. Each sender holds a reference, and so does the event. */
struct emstar_sender {
	atomic_size_t refs;
	size_t capacity, max_size;
	unsigned int forks;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t not_full;
	struct batch filling;
	size_t count;
	struct emstar_event *notify; /* NULL once the queue has ended */
};

struct queue {
	struct emstar_event *event, *notify;
	struct emstar_queue_opts opts;
	struct emstar_sender *shared;
	struct batch draining;
};

static size_t message_size(size_t len)
{
	size_t align = _Alignof(struct message);

	return sizeof(struct message) + (len + align - 1) / align * align;
}

static int batch_init(struct batch *batch, size_t size)
{
	batch->start = batch->next = batch->end = malloc(size);
	return batch->start ? 0 : -ENOMEM;
}

static struct message *batch_take(struct batch *batch)
{
	struct message *message = (void *)batch->next;

	if (batch->next == batch->end)
		return NULL;
	batch->next += message_size(message->len);
	return message;
}

static void swap_batches(struct queue *queue)
{
	struct emstar_sender *shared = queue->shared;
	char *empty = queue->draining.start;

	pthread_mutex_lock(&shared->lock);
	queue->draining = shared->filling;
	shared->filling = (struct batch){ empty, empty, empty };
	shared->count = 0;
	pthread_cond_broadcast(&shared->not_full);
	pthread_mutex_unlock(&shared->lock);
}

static int drain(struct emstar_event *notify, void *data)
{
	struct queue *queue = data;
	struct message *message;

	/* A pause interrupted the last batch, and may have used up the next batch's wake-up. */
	if (queue->draining.next != queue->draining.end)
		emstar_notify_raise(notify);
	else
		swap_batches(queue);

	while ((message = batch_take(&queue->draining))) {
		int verdict = queue->opts.handler(queue->event, message->bytes, message->len,
						  queue->opts.data);

		if (!emstar_apply_verdict(queue->event, verdict) ||
		    emstar_loop_forked(notify->loop))
			break;
		if (emstar_event_is_paused(queue->event))
			return emstar_notify_raise(notify);
	}
	return EMSTAR_RENEW;
}

static int queue_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_queue_opts *opts = arg;
	size_t size = opts->capacity * message_size(opts->max_size);
	struct queue *queue = state;
	struct emstar_sender *shared;
	int err;

	queue->event = event;
	queue->opts = *opts;
	shared = queue->shared = malloc(sizeof(*shared));
	if (!shared)
		return -ENOMEM;
	*shared = (struct emstar_sender){
		.refs = 1,
		.capacity = opts->capacity,
		.max_size = opts->max_size,
		.forks = emstar_forks,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.not_full = PTHREAD_COND_INITIALIZER,
	};
	if (batch_init(&shared->filling, size) || batch_init(&queue->draining, size))
		return -ENOMEM;

	err = emstar_notify_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(notify, .event.parent = event, .handler = drain,
					    .data = queue),
				&queue->notify);
	shared->notify = queue->notify;
	return err;
}

/* In a forked child, the lock may be held by a thread that exists only in the parent. */
static bool is_usable(const struct emstar_sender *shared)
{
	return shared && shared->forks == emstar_forks;
}

static void queue_stop(struct emstar_event *event, void *state)
{
	struct emstar_sender *shared = ((struct queue *)state)->shared;

	if (!is_usable(shared))
		return;
	pthread_mutex_lock(&shared->lock);
	shared->notify = NULL;
	pthread_cond_broadcast(&shared->not_full);
	pthread_mutex_unlock(&shared->lock);
}

static void queue_destroy(struct emstar_event *event, void *state)
{
	struct queue *queue = state;
	struct message *message;

	if (!is_usable(queue->shared) || !queue->opts.discard)
		return;
	while ((message = batch_take(&queue->draining)) ||
	       (message = batch_take(&queue->shared->filling)))
		queue->opts.discard(message->bytes, message->len, queue->opts.data);
}

static void queue_release(void *state)
{
	struct queue *queue = state;

	free(queue->draining.start);
	emstar_sender_free(queue->shared);
}

static const struct emstar_event_kind queue_kind = {
	.size = sizeof(queue_kind),
	.name = "queue",
	.state_size = sizeof(struct queue),
	.init = queue_init,
	.stop = queue_stop,
	.destroy = queue_destroy,
	.release = queue_release,
};

int emstar_queue_add(struct emstar_loop *loop, const struct emstar_queue_opts *given,
		     struct emstar_event **ref)
{
	struct emstar_queue_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (!opts.capacity)
		opts.capacity = DEFAULT_CAPACITY;
	if (!opts.max_size)
		opts.max_size = DEFAULT_MAX_SIZE;
	if (!opts.handler || opts.max_size > MAX_BUFFER ||
	    opts.capacity > MAX_BUFFER / message_size(opts.max_size))
		return -EINVAL;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts.event, .kind = &queue_kind,
						.arg = &opts, .data = opts.data),
				    ref);
}

int emstar_sender_new(struct emstar_event *event, struct emstar_sender **sender)
{
	struct queue *queue = emstar_composite_get_state(event, &queue_kind);

	if (!sender)
		return -EINVAL;
	*sender = queue ? queue->shared : NULL;
	if (!queue)
		return emstar_kind_mismatch(event);
	atomic_fetch_add(&queue->shared->refs, 1);
	return 0;
}

void emstar_sender_free(struct emstar_sender *sender)
{
	if (!sender || atomic_fetch_sub(&sender->refs, 1) > 1)
		return;
	free(sender->filling.start);
	free(sender);
}

static bool is_full(const struct emstar_sender *sender)
{
	return sender->notify && sender->count == sender->capacity;
}

static void wait_for_room(struct emstar_sender *sender, int64_t timeout)
{
	int64_t deadline = emstar_time_add(emstar_now(), timeout);

	while (is_full(sender))
		if (emstar_thread_wait(&sender->not_full, &sender->lock, deadline))
			return;
}

int emstar_sender_send(struct emstar_sender *sender, const void *msg, size_t len, int64_t timeout)
{
	struct message *message;
	int err = 0;

	if (!sender || (len && !msg) || timeout < 0)
		return -EINVAL;
	if (!is_usable(sender))
		return -ECHILD;
	if (len > sender->max_size)
		return -EMSGSIZE;

	pthread_mutex_lock(&sender->lock);
	if (timeout && is_full(sender))
		wait_for_room(sender, timeout);
	if (!sender->notify) {
		err = -EPIPE;
	} else if (is_full(sender)) {
		err = -EAGAIN;
	} else {
		message = (void *)sender->filling.end;
		message->len = len;
		if (len)
			memcpy(message->bytes, msg, len);
		sender->filling.end += message_size(len);
		/*
		 * The loop's CPU used these cache lines last, and the next unlock would wait for
		 * them.
		 */
		__builtin_prefetch(sender->filling.end + PREFETCH_AHEAD, 1);
		/*
		 * Raise under the lock, which keeps the notification from being destroyed
		 * meanwhile.
		 */
		if (!sender->count++)
			emstar_notify_raise(sender->notify);
	}
	pthread_mutex_unlock(&sender->lock);
	return err;
}
