/* SPDX-License-Identifier: MIT */
/* Passes message records in batches to a thread, which compresses and writes them. */
#ifndef RECORD_RECORDER_QUEUE_H
#define RECORD_RECORDER_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include <emstar/notify.h>

#include "output.h"

/*
 * Frames have chunks of their own, and are written last. So they neither delay nor push out the
 * other data, and a reader can leave them packed.
 */
enum lane_id {
	LANE_SMALL,
	LANE_FRAMES,
	NR_LANES
};

/* The records of one chunk */
struct batch {
	struct batch *next;
	size_t len;
	char records[];
};

/**
 * struct lane - the batches of one sort of data
 * @open: the batch that is being filled, or NULL
 * @end: where the next record goes in it
 * @room: the bytes that are left there
 * @first: the batches that wait for the thread; guarded by the queue's lock
 * @last: the end of that list; likewise
 * @size: the memory that those take, and the one being written
 * @size_max: with this much, it is full
 */
struct lane {
	struct batch *open;
	char *end;
	size_t room;
	struct batch *first;
	struct batch **last;
	atomic_size_t size;
	size_t size_max;
};

/**
 * struct queue - the way from the loop to the output
 * @output: the thread's, from queue_start() until it ends
 * @batch_size: the usual length of a batch
 * @has_room: raised when a lane stops being full
 * @lanes: the batches
 * @lock: guards the lanes' lists and @is_closed
 * @changed: signalled when those change
 * @is_closed: no more batches will come
 * @has_failed: the output takes no more
 * @thread: the thread
 */
struct queue {
	struct output *output;
	size_t batch_size;
	struct emstar_event *has_room;
	struct lane lanes[NR_LANES];
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_closed;
	atomic_bool has_failed;
	pthread_t thread;
};

/* @max_size is that of a ring, or 0. Records may be added before the thread is started. */
void queue_init(struct queue *queue, struct output *output, uint64_t max_size);
void queue_release(struct queue *queue);

/* Returns an exit status. */
int queue_start(struct queue *queue, struct emstar_event *has_room);

/* Has the thread write all that has been added, and end. */
void queue_close(struct queue *queue);

/* Waits for that, for @seconds or, if that is 0, without a limit. Returns whether it has ended. */
bool queue_wait(struct queue *queue, int seconds);

/* Returns how many bytes wait to be written. */
size_t queue_get_backlog(const struct queue *queue);

/* Hands the records that have been added to the thread. */
void queue_flush(struct queue *queue);

/* Whether the lane holds as much as it should. It still takes more. */
bool queue_is_full(const struct queue *queue, enum lane_id id);

/* Flushes the lane, and opens a batch with room for at least @size bytes. */
void queue_open_batch(struct queue *queue, enum lane_id id, size_t size);

/* Sees to it that the next @size bytes go in one chunk. */
static inline void queue_make_room(struct queue *queue, enum lane_id id, size_t size)
{
	if (size > queue->lanes[id].room)
		queue_open_batch(queue, id, size);
}

/* Returns @size bytes, which the caller fills with a whole record. */
static inline void *queue_add(struct queue *queue, enum lane_id id, size_t size)
{
	struct lane *lane = &queue->lanes[id];

	queue_make_room(queue, id, size);
	lane->room -= size;
	lane->end += size;
	return lane->end - size;
}

#endif
