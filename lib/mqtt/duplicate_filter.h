/* SPDX-License-Identifier: MIT */
/* The requests that a service has taken, so that one which comes again does not run again. */
#ifndef EMSTAR_MQTT_LEDGER_H
#define EMSTAR_MQTT_LEDGER_H

#include <emstar/mqtt.h>

#include "base/list.h"

struct emstar_entry {
	struct emstar_list link; /* in ->answered */
	bool has_id; /* so it is in the tree */
	bool is_answered;
	int64_t answered_at;
	struct emstar_result result; /* once answered; its value is the entry's */

	int64_t deadline;
	const char *response_topic; /* empty for none; this and the next are in ->key */
	const void *correlation;
	size_t correlation_len;
	size_t key_len;
	char key[];
};

struct emstar_ledger {
	void *tree;
	struct emstar_list answered; /* oldest first */
	size_t count, bytes; /* of those */
};

void emstar_ledger_init(struct emstar_ledger *ledger);
void emstar_ledger_clear(struct emstar_ledger *ledger);

/* Returns 0 with a new entry, -EEXIST with that of the same request, or -ENOMEM. */
int emstar_ledger_enter(struct emstar_ledger *ledger, const struct emstar_mqtt_msg *msg,
			struct emstar_entry **entry);

/* Each new entry goes to one of these, and is not the caller's afterwards. */
void emstar_ledger_answer(struct emstar_ledger *ledger, struct emstar_entry *entry,
			  const struct emstar_result *result);
void emstar_ledger_forget(struct emstar_ledger *ledger, struct emstar_entry *entry);

#endif
