// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The queue from which a server receives. */
#include <linux/minmax.h>

#include "queue.h"

void emstar_queue_init(struct emstar_queue *queue)
{
	INIT_LIST_HEAD(&queue->subqueues);
	queue->urgency = NULL;
}

void emstar_subqueue_init(struct emstar_subqueue *subqueue)
{
	INIT_LIST_HEAD(&subqueue->items);
}

static u8 rank_of(struct emstar_subqueue *subqueue)
{
	struct emstar_item *first = list_first_entry_or_null(&subqueue->items, typeof(*first),
							     node);

	return first ? first->rank : 0;
}

void emstar_queue_show_urgency(struct emstar_queue *queue, u32 *urgency)
{
	struct emstar_item *next = emstar_queue_peek(queue);

	queue->urgency = urgency;
	if (urgency)
		WRITE_ONCE(*urgency, next ? next->rank : 0);
}

/* Moves a subqueue that has items behind all others of its rank. */
static void move_back(struct emstar_queue *queue, struct emstar_subqueue *subqueue)
{
	struct list_head *place = &queue->subqueues;
	u8 rank = rank_of(subqueue);

	list_del(&subqueue->in_queue);
	if (rank) {
		list_for_each(place, &queue->subqueues) {
			if (rank_of(list_entry(place, struct emstar_subqueue, in_queue)) < rank)
				break;
		}
	}
	list_add_tail(&subqueue->in_queue, place);
	emstar_queue_show_urgency(queue, queue->urgency);
}

/* Corrects the ranks of @item and those before it, and then the place of its subqueue. */
static void update_ranks(struct emstar_queue *queue, struct emstar_item *item)
{
	struct emstar_subqueue *subqueue = item->subqueue;
	u8 rank = 0;

	if (!list_is_last(&item->node, &subqueue->items))
		rank = list_next_entry(item, node)->rank;
	list_for_each_entry_from_reverse(item, &subqueue->items, node) {
		rank = max(rank, item->priority);
		if (item->rank == rank)
			return;
		item->rank = rank;
	}
	move_back(queue, subqueue);
}

/* Inserts @item after @place. @rank leaves the subqueue's rank as it is. */
static void insert(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
		   struct emstar_item *item, struct list_head *place, u8 rank)
{
	if (list_empty(&subqueue->items))
		list_add_tail(&subqueue->in_queue, &queue->subqueues);
	list_add(&item->node, place);
	item->subqueue = subqueue;
	item->rank = rank;
	if (unlikely(item->priority))
		update_ranks(queue, item);
}

void emstar_queue_add(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
		      struct emstar_item *item)
{
	insert(queue, subqueue, item, subqueue->items.prev, 0);
}

/* Puts @item first in its subqueue. The subqueue still waits for its turn. */
void emstar_queue_add_first(struct emstar_queue *queue, struct emstar_subqueue *subqueue,
			    struct emstar_item *item)
{
	insert(queue, subqueue, item, &subqueue->items, rank_of(subqueue));
}

void emstar_queue_set_priority(struct emstar_queue *queue, struct emstar_item *item, u8 priority)
{
	item->priority = priority;
	if (item->subqueue)
		update_ranks(queue, item);
}

static void unlink(struct emstar_item *item)
{
	list_del(&item->node);
	if (list_empty(&item->subqueue->items))
		list_del(&item->subqueue->in_queue);
	item->subqueue = NULL;
}

void emstar_queue_remove(struct emstar_queue *queue, struct emstar_item *item)
{
	u8 priority = item->priority;

	/* An item with no priority affects no other, and so can just go. */
	emstar_queue_set_priority(queue, item, 0);
	unlink(item);
	item->priority = priority;
}

/* Removes the item that emstar_queue_peek() gives, and ends the turn of its subqueue. */
struct emstar_item *emstar_queue_take(struct emstar_queue *queue)
{
	struct emstar_item *item = emstar_queue_peek(queue);

	if (!item)
		return NULL;
	if (unlikely(item->rank)) {
		move_back(queue, item->subqueue);
		emstar_queue_remove(queue, item);
		return item;
	}
	if (!list_is_singular(&queue->subqueues))
		list_rotate_left(&queue->subqueues);
	unlink(item);
	return item;
}
