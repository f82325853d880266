/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A round-robin queue with priorities. Items keep their order within a subqueue, so an urgent item
 * makes those before it as urgent. The most urgent subqueues take turns. The caller provides the
 * locking.
 */
#ifndef _EMSTAR_QUEUE_H
#define _EMSTAR_QUEUE_H

#include <linux/list.h>

struct emstar_queue {
	/* The subqueues that have items, by the rank of their first. The first is served next. */
	struct list_head subqueues;
	/* If not NULL, where the rank of the next item is kept for readers that have no lock */
	u32 *urgency;
};

struct emstar_subqueue {
	struct list_head in_queue;
	struct list_head items;
};

/* All zeros is an item in no queue. */
struct emstar_item {
	struct list_head node;
	/* NULL unless the item is queued */
	struct emstar_subqueue *subqueue;
	/* For the caller's use */
	u8 type;
	/* Higher is more urgent. Once the item is queued, use emstar_queue_set_priority(). */
	u8 priority;
	/* The highest priority of this item and those after it in its subqueue */
	u8 rank;
};

void emstar_queue_init(struct emstar_queue *queue);
void emstar_subqueue_init(struct emstar_subqueue *subqueue);
void emstar_queue_add(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
		      struct emstar_item *item);
void emstar_queue_add_first(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
			    struct emstar_item *item);
void emstar_queue_remove(struct emstar_queue *queue, struct emstar_item *item);
void emstar_queue_set_priority(struct emstar_queue *queue, struct emstar_item *item, u8 priority);
void emstar_queue_show_urgency(struct emstar_queue *queue, u32 *urgency);
struct emstar_item *emstar_queue_take(struct emstar_queue *queue);

static inline struct emstar_item *emstar_queue_peek(struct emstar_queue *queue)
{
	struct emstar_subqueue *subqueue;

	subqueue = list_first_entry_or_null(&queue->subqueues, struct emstar_subqueue, in_queue);
	return subqueue ? list_first_entry(&subqueue->items, struct emstar_item, node) : NULL;
}

static inline bool emstar_queue_is_empty(const struct emstar_queue *queue)
{
	return list_empty(&queue->subqueues);
}

#endif /* _EMSTAR_QUEUE_H */
