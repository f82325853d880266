// SPDX-License-Identifier: MIT
/*
 * Received messages that wait for their handlers.
 *
 * Normally the socket is read only when the inbox is empty, so slow handlers hold the broker back.
 * But our acknowledgements queue behind the messages, and mosquitto drops them too when its queue
 * is full. So once one is overdue, the socket is read ahead until the handlers have caught up.
 */
#include <stdlib.h>

#include <emstar/log.h>

#include "mqtt/core.h"

#define MIN_BYTES ((size_t)1 << 20)
#define BROKER_QUEUE 1000 /* packets that a default mosquitto keeps for a client */

void emstar_inbox_set_overdue(struct emstar_inbox *inbox, bool is_overdue)
{
	if (emstar_list_empty(&inbox->messages)) {
		inbox->is_reading_ahead = false;
		inbox->nr_read_ahead = 0;
		inbox->has_warned = false;
	}
	inbox->is_reading_ahead |= is_overdue;
}

static bool is_full(const struct emstar_mqtt *mqtt)
{
	return mqtt->inbox.bytes >= mqtt->opts.max_bytes && mqtt->inbox.bytes >= MIN_BYTES;
}

/*
 * A few long messages can fill the inbox, but the broker would have kept them all for us. So we
 * drop only where it would drop too.
 */
static bool may_drop(const struct emstar_inbox *inbox)
{
	return inbox->broker_has_dropped || inbox->nr_read_ahead >= BROKER_QUEUE;
}

bool emstar_inbox_has_room(const struct emstar_mqtt *mqtt)
{
	return !is_full(mqtt) || may_drop(&mqtt->inbox);
}

static void count_drop(struct emstar_inbox *inbox, const char *cause)
{
	inbox->dropped++;
	if (!inbox->has_warned)
		inbox->drop_cause = cause;
	inbox->has_warned = true;
}

/* Takes over @incoming, which is NULL if there was no memory for it. */
void emstar_inbox_add(struct emstar_mqtt *mqtt, struct emstar_incoming *incoming)
{
	struct emstar_inbox *inbox = &mqtt->inbox;

	if (!incoming) {
		count_drop(inbox, "out of memory");
	} else if (is_full(mqtt) && may_drop(inbox)) {
		count_drop(inbox, "the handlers are too slow");
		free(incoming);
	} else {
		if (emstar_list_empty(&inbox->messages))
			inbox->filled_at = emstar_now();
		emstar_list_append(&inbox->messages, &incoming->link);
		inbox->bytes += incoming->size;
		inbox->nr_added++;
		inbox->nr_read_ahead += inbox->is_reading_ahead;
	}
}

/* Returns the oldest message, for the caller to free; or NULL. */
struct emstar_incoming *emstar_inbox_take(struct emstar_inbox *inbox)
{
	struct emstar_incoming *incoming;

	if (emstar_list_empty(&inbox->messages))
		return NULL;
	incoming = emstar_container_of(inbox->messages.next, struct emstar_incoming, link);
	emstar_list_remove(&incoming->link);
	inbox->bytes -= incoming->size;
	inbox->nr_taken++;
	return incoming;
}

void emstar_inbox_log_drops(struct emstar_inbox *inbox)
{
	if (inbox->drop_cause)
		emstar_log(EMSTAR_LOG_WARNING, "dropping received MQTT messages: %s",
			   inbox->drop_cause);
	inbox->drop_cause = NULL;
}

/* Returns how many messages were dropped. */
size_t emstar_inbox_clear(struct emstar_inbox *inbox)
{
	size_t count = inbox->nr_added - inbox->nr_taken;

	for (struct emstar_list *at = inbox->messages.next, *next; at != &inbox->messages;
	     at = next) {
		next = at->next;
		free(emstar_container_of(at, struct emstar_incoming, link));
	}
	emstar_list_init(&inbox->messages);
	inbox->bytes = 0;
	inbox->nr_taken = inbox->nr_added;
	inbox->dropped += count;
	return count;
}
