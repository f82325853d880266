/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_QUEUE_H
#define EMSTAR_QUEUE_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/* The sending end of a queue. Threads may share it, and it may outlive the queue and its loop. */
struct emstar_sender;

/**
 * typedef emstar_queue_fn - the handler of a queue
 * @event: the event, valid until the handler returns even if it is destroyed
 * @msg: the message, aligned as by malloc() and borrowed until the handler returns
 * @len: its length
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_queue_fn)(struct emstar_event *event, const void *msg, size_t len, void *data);

/**
 * struct emstar_queue_opts - options for emstar_queue_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @handler: called for each message, in the order sent; required
 * @discard: if not NULL, called as the event ends for each message that @handler has not received,
 *           so that any memory that the message points to can be freed. Not called in a forked
 *           child.
 * @data: passed to both
 * @capacity: the most messages that may wait, besides those that the loop is handling; 0 means
 *            1,024
 * @max_size: the longest message; 0 means 256 bytes. Twice @capacity messages of this size must fit
 *            in 1 GiB.
 */
struct emstar_queue_opts {
	size_t size;
	struct emstar_event_opts event;
	emstar_queue_fn handler;
	void (*discard)(const void *msg, size_t len, void *data);
	void *data;
	size_t capacity;
	size_t max_size;
};

/**
 * emstar_queue_add() - add a bounded queue of messages from any thread into a loop
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_queue_add(struct emstar_loop *loop, const struct emstar_queue_opts *opts,
				   struct emstar_event **ref);

/**
 * emstar_sender_new() - make a handle through which other threads can send to a queue
 * @queue: the queue, or NULL
 * @sender: receives the sender, or NULL on failure; the caller frees it with emstar_sender_free()
 *
 * Context: The loop's thread.
 * Return: 0, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_sender_new(struct emstar_event *queue, struct emstar_sender **sender);

/**
 * emstar_sender_free() - free a sender; no thread may be sending through it
 * @sender: the sender, or NULL
 *
 * Context: Any thread.
 */
EMSTAR_EXPORT void emstar_sender_free(struct emstar_sender *sender);

/**
 * emstar_sender_send() - send a message
 * @sender: the sender
 * @msg: copied; may be NULL if @len is 0
 * @len: its length
 * @timeout: the longest wait for room: 0 not to wait, EMSTAR_FOREVER for no limit. The loop's own
 *           thread should pass 0, since only that thread takes messages from the queue.
 *
 * This never allocates. A message that was accepted goes to the handler or to the discard function,
 * exactly once.
 *
 * Context: Any thread, but not a signal handler.
 * Return: 0; -EAGAIN if the queue stayed full, -EPIPE if it has ended, -EMSGSIZE, -ECHILD or
 * -EINVAL.
 */
EMSTAR_EXPORT int emstar_sender_send(struct emstar_sender *sender, const void *msg, size_t len,
				     int64_t timeout);

EMSTAR_END_DECLS

#endif
