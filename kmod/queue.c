// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The round-robin queue from which a server receives. */
#include "queue.h"

void emstar_queue_init(struct emstar_queue *queue)
{
	INIT_LIST_HEAD(&queue->subqueues);
}

void emstar_subqueue_init(struct emstar_subqueue *subqueue)
{
	INIT_LIST_HEAD(&subqueue->items);
}

void emstar_queue_add(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
		      struct emstar_item *item)
{
	if (list_empty(&subqueue->items))
		list_add_tail(&subqueue->in_queue, &queue->subqueues);
	list_add_tail(&item->node, &subqueue->items);
	item->subqueue = subqueue;
}

/* Puts @item first in its subqueue. The subqueue still waits for its turn. */
void emstar_queue_add_urgent(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
			     struct emstar_item *item)
{
	emstar_queue_add(queue, subqueue, item);
	list_move(&item->node, &subqueue->items);
}

void emstar_queue_remove(struct emstar_item *item)
{
	list_del(&item->node);
	if (list_empty(&item->subqueue->items))
		list_del(&item->subqueue->in_queue);
	item->subqueue = NULL;
}

struct emstar_item *emstar_queue_peek(struct emstar_queue *queue)
{
	struct emstar_subqueue *subqueue;

	subqueue = list_first_entry_or_null(&queue->subqueues, struct emstar_subqueue, in_queue);
	return subqueue ? list_first_entry(&subqueue->items, struct emstar_item, node) : NULL;
}

/* Removes the item that emstar_queue_peek() gives, and moves its subqueue to the back. */
struct emstar_item *emstar_queue_take(struct emstar_queue *queue)
{
	struct emstar_item *item = emstar_queue_peek(queue);

	if (!item)
		return NULL;
	if (!list_is_singular(&queue->subqueues))
		list_rotate_left(&queue->subqueues);
	emstar_queue_remove(item);
	return item;
}
