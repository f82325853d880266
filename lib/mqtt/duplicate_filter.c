// SPDX-License-Identifier: MIT
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "mqtt/duplicate_filter.h"

#define MAX_AGE EMSTAR_SEC(60)
#define MAX_ANSWERED 16384
#define MAX_BYTES ((size_t)16 << 20)

#define entry_at(at) emstar_container_of(at, struct emstar_entry, link)

static int compare(const void *left, const void *right)
{
	const struct emstar_entry *a = left, *b = right;

	if (a->key_len != b->key_len)
		return a->key_len < b->key_len ? -1 : 1;
	return memcmp(a->key, b->key, a->key_len);
}

void emstar_ledger_init(struct emstar_ledger *ledger)
{
	emstar_list_init(&ledger->answered);
}

void emstar_ledger_forget(struct emstar_ledger *ledger, struct emstar_entry *entry)
{
	if (entry->has_id)
		tdelete(entry, &ledger->tree, compare);
	if (entry->is_answered) {
		emstar_list_remove(&entry->link);
		ledger->count--;
		ledger->bytes -= entry->key_len + entry->result.len;
	}
	free((void *)entry->result.data);
	free(entry);
}

/* Oldest first: those that were answered before @time, and more while there are too many. */
static void forget_until(struct emstar_ledger *ledger, int64_t time)
{
	struct emstar_list *at = ledger->answered.next;

	while (at != &ledger->answered &&
	       (ledger->count > MAX_ANSWERED || ledger->bytes > MAX_BYTES ||
		entry_at(at)->answered_at < time)) {
		struct emstar_entry *entry = entry_at(at);

		at = at->next;
		emstar_ledger_forget(ledger, entry);
	}
}

void emstar_ledger_clear(struct emstar_ledger *ledger)
{
	forget_until(ledger, EMSTAR_FOREVER);
}

static void prune(struct emstar_ledger *ledger)
{
	forget_until(ledger, emstar_now() - MAX_AGE);
}

static struct emstar_entry *entry_new(const struct emstar_mqtt_msg *msg)
{
	const char *response_topic = msg->response_topic ?: "";
	size_t len = strlen(msg->topic) + strlen(response_topic) + 2 + msg->correlation_len;
	struct emstar_entry *entry = calloc(1, sizeof(*entry) + len);
	char *at;

	if (!entry)
		return NULL;
	entry->deadline = msg->deadline;
	entry->key_len = len;
	entry->correlation_len = msg->correlation_len;
	at = stpcpy(entry->key, msg->topic) + 1;
	entry->response_topic = at;
	at = stpcpy(at, response_topic) + 1;
	entry->correlation = memcpy(at, msg->correlation ?: "", msg->correlation_len);
	return entry;
}

int emstar_ledger_enter(struct emstar_ledger *ledger, const struct emstar_mqtt_msg *msg,
			struct emstar_entry **entry)
{
	struct emstar_entry *new = entry_new(msg), **found;

	*entry = new;
	if (!new || !msg->correlation_len)
		return new ? 0 : -ENOMEM;
	prune(ledger);
	found = tsearch(new, &ledger->tree, compare);
	if (found && *found == new) {
		new->has_id = true;
		return 0;
	}
	free(new);
	*entry = found ? *found : NULL;
	if (!found)
		return -ENOMEM;
	(*entry)->deadline = msg->deadline;
	return -EEXIST;
}

/* A request that did not run may come again. One whose reply cannot be kept must still not. */
void emstar_ledger_answer(struct emstar_ledger *ledger, struct emstar_entry *entry,
			  const struct emstar_result *result)
{
	void *value;

	if (!entry->has_id || !(result->flags & EMSTAR_RESULT_DELIVERED)) {
		emstar_ledger_forget(ledger, entry);
		return;
	}
	value = malloc(result->len + 1);
	if (value) {
		entry->result = *result;
		entry->result.data = memcpy(value, result->data ?: "", result->len);
	} else {
		entry->result = (struct emstar_result){ -ENOBUFS, EMSTAR_RESULT_DELIVERED };
	}
	entry->is_answered = true;
	entry->answered_at = emstar_now();
	emstar_list_append(&ledger->answered, &entry->link);
	ledger->count++;
	ledger->bytes += entry->key_len + entry->result.len;
	prune(ledger);
}
