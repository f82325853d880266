/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A round-robin queue: items keep their order within a subqueue, and the subqueues take turns. The
 * caller provides the locking.
 */
#ifndef _EMSTAR_QUEUE_H
#define _EMSTAR_QUEUE_H

#include <linux/list.h>

struct emstar_queue {
	/* The subqueues that have items. The first is served next. */
	struct list_head subqueues;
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
	u32 type;
};

void emstar_queue_init(struct emstar_queue *queue);
void emstar_subqueue_init(struct emstar_subqueue *subqueue);
void emstar_queue_add(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
		      struct emstar_item *item);
void emstar_queue_add_urgent(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
			     struct emstar_item *item);
void emstar_queue_remove(struct emstar_item *item);
struct emstar_item *emstar_queue_peek(struct emstar_queue *queue);
struct emstar_item *emstar_queue_take(struct emstar_queue *queue);

static inline bool emstar_queue_is_empty(const struct emstar_queue *queue)
{
	return list_empty(&queue->subqueues);
}

#endif /* _EMSTAR_QUEUE_H */
