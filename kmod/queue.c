// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "queue.h"

void emstar_queue_init(struct emstar_queue *queue)
{
	INIT_LIST_HEAD(&queue->lanes);
}

void emstar_lane_init(struct emstar_lane *lane)
{
	INIT_LIST_HEAD(&lane->items);
}

void emstar_queue_add(struct emstar_queue *queue, struct emstar_lane *lane,
		      struct emstar_item *item)
{
	if (list_empty(&lane->items))
		list_add_tail(&lane->turn, &queue->lanes);
	list_add_tail(&item->node, &lane->items);
	item->lane = lane;
}

/* Puts @item first in its lane. The lane still waits for its turn. */
void emstar_queue_add_urgent(struct emstar_queue *queue, struct emstar_lane *lane,
			     struct emstar_item *item)
{
	emstar_queue_add(queue, lane, item);
	list_move(&item->node, &lane->items);
}

void emstar_queue_remove(struct emstar_item *item)
{
	list_del(&item->node);
	if (list_empty(&item->lane->items))
		list_del(&item->lane->turn);
	item->lane = NULL;
}

struct emstar_item *emstar_queue_peek(struct emstar_queue *queue)
{
	struct emstar_lane *lane;

	lane = list_first_entry_or_null(&queue->lanes, struct emstar_lane, turn);
	return lane ? list_first_entry(&lane->items, struct emstar_item, node) : NULL;
}

/* Removes what emstar_queue_peek() gives, and passes the turn on. */
struct emstar_item *emstar_queue_take(struct emstar_queue *queue)
{
	struct emstar_item *item = emstar_queue_peek(queue);

	if (item) {
		list_move_tail(&item->lane->turn, &queue->lanes);
		emstar_queue_remove(item);
	}
	return item;
}
