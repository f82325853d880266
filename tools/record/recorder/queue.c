// SPDX-License-Identifier: MIT

#include <signal.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "queue.h"

#define BATCH_SIZE (1 << 20)
#define LANE_SIZE_MAX (128 << 20)

void queue_init(struct queue *queue, struct output *output, uint64_t max_size)
{
	*queue = (struct queue){
		.output = output,
		.batch_size = max_size ? MIN(BATCH_SIZE, max_size / RING_FILES / 4) : BATCH_SIZE,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	for (int id = 0; id < NR_LANES; id++) {
		queue->lanes[id].last = &queue->lanes[id].first;
		queue->lanes[id].size_max = LANE_SIZE_MAX;
	}
	/* Old frames that are written late must not push the newer data out of a ring. */
	if (max_size)
		queue->lanes[LANE_FRAMES].size_max = MIN(LANE_SIZE_MAX, max_size / 4);
}

static struct batch *take_batch(struct lane *lane)
{
	struct batch *batch = lane->first;

	lane->first = batch->next;
	if (!lane->first)
		lane->last = &lane->first;
	return batch;
}

void queue_release(struct queue *queue)
{
	for (int id = 0; id < NR_LANES; id++) {
		free(queue->lanes[id].open);
		while (queue->lanes[id].first)
			free(take_batch(&queue->lanes[id]));
	}
}

/*
 * Takes a batch and its lane. If there is none, it waits once, and may leave *@batch NULL. Returns
 * false at the end.
 */
static bool wait_for_batch(struct queue *queue, struct lane **lane, struct batch **batch)
{
	struct lane *small = &queue->lanes[LANE_SMALL], *frames = &queue->lanes[LANE_FRAMES];
	bool should_continue;

	pthread_mutex_lock(&queue->lock);
	if (!small->first && !frames->first && !queue->is_closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	*lane = small->first ? small : frames;
	*batch = (*lane)->first ? take_batch(*lane) : NULL;
	should_continue = *batch || !queue->is_closed;
	pthread_mutex_unlock(&queue->lock);
	return should_continue;
}

static void write_batch(struct queue *queue, struct lane *lane, struct batch *batch)
{
	output_write(queue->output, (struct bytes){ batch->records, batch->len });
	if (atomic_fetch_sub(&lane->size, batch->len) >= lane->size_max)
		emstar_notify_raise(queue->has_room);
	free(batch);
}

static void *write_batches(void *data)
{
	struct queue *queue = data;
	struct batch *batch;
	struct lane *lane;

	/* Waking this thread is not to take the CPU from the one that reads. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){});
	while (wait_for_batch(queue, &lane, &batch)) {
		if (batch)
			write_batch(queue, lane, batch);
		if (!output_sync(queue->output))
			queue->has_failed = true;
	}
	return NULL;
}

int queue_start(struct queue *queue, struct emstar_event *has_room)
{
	sigset_t all, before;
	int error;

	queue->has_room = has_room;
	/* So no signal interrupts a write, and the limit on a file's size gives only an error. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = pthread_create(&queue->thread, NULL, write_batches, queue);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? fail("cannot start a thread: %s", strerror(error)) : EXIT_SUCCESS;
}

static void flush_lane(struct queue *queue, struct lane *lane)
{
	struct batch *batch = lane->open;
	size_t len = batch ? lane->end - batch->records : 0;

	lane->open = NULL;
	lane->room = 0;
	if (!len) {
		free(batch);
		return;
	}
	*batch = (struct batch){ .len = len };
	lane->size += len;
	pthread_mutex_lock(&queue->lock);
	*lane->last = batch;
	lane->last = &batch->next;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

void queue_flush(struct queue *queue)
{
	for (int id = 0; id < NR_LANES; id++)
		flush_lane(queue, &queue->lanes[id]);
	/* Even with no batch, the last one may still have to reach the disk. */
	pthread_cond_signal(&queue->changed);
}

void queue_close(struct queue *queue)
{
	queue_flush(queue);
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

bool queue_wait(struct queue *queue, int seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	return !pthread_timedjoin_np(queue->thread, NULL, seconds ? &deadline : NULL);
}

size_t queue_get_backlog(const struct queue *queue)
{
	return queue->lanes[LANE_SMALL].size + queue->lanes[LANE_FRAMES].size;
}

bool queue_is_full(const struct queue *queue, enum lane_id id)
{
	return queue->lanes[id].size >= queue->lanes[id].size_max;
}

void queue_open_batch(struct queue *queue, enum lane_id id, size_t size)
{
	struct lane *lane = &queue->lanes[id];

	flush_lane(queue, lane);
	lane->room = MAX(size, queue->batch_size);
	lane->open = must(malloc(sizeof(*lane->open) + lane->room));
	lane->end = lane->open->records;
}
