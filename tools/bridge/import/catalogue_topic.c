// SPDX-License-Identifier: MIT
#include <string.h>

#include "catalogue_topic.h"
#include "cli/output.h"
#include "plain.h"
#include "presence.h"

#define REFETCH_TIMEOUT EMSTAR_SEC(120)

static bool offers_session(const struct emstar_mqtt_msg *msg)
{
	return !strcmp(emstar_mqtt_get_property(msg, SYNC_PROPERTY) ?: "", SYNC_PROPERTY_VALUE);
}

/*
 * The broker sends retained messages in the order of the subscriptions. So to get the values first,
 * subscribe to them and then to the catalogue again. Only a retained catalogue comes again.
 */
static void import_plainly(struct importer *importer, const struct emstar_mqtt_msg *msg,
			   struct json_object *entries)
{
	if (!importer->plain.values) {
		plain_start(importer);
		catalogue_topic_subscribe(importer);
		if (msg->flags & EMSTAR_MQTT_RETAIN)
			return;
	}
	plain_take_catalogue(importer, msg, entries);
}

static int on_catalogue(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;
	struct session *session = &importer->session;
	struct json_object *entries;
	const char *flaw;

	session->is_offered = offers_session(msg);
	plain_note_catalogue(importer, msg);
	if (!msg->len) {
		presence_note_will(importer);
		session_reopen_soon(session);
		return EMSTAR_RENEW;
	}
	if (session->is_offered && !session->is_forbidden)
		return EMSTAR_RENEW;
	flaw = catalogue_read(msg->data, msg->len, &entries);
	if (flaw) {
		say_ratelimited("dropped the catalogue on %s: %s", msg->topic, flaw);
		return EMSTAR_RENEW;
	}
	if (session->state == SESSION_OPEN)
		session_reopen_soon(session);
	import_plainly(importer, msg, entries);
	json_object_put(entries);
	return EMSTAR_RENEW;
}

void catalogue_topic_subscribe(struct importer *importer)
{
	emstar_event_destroy(importer->catalogue);
	bridge_subscribe(&importer->bridge, importer->bridge.catalogue, "", on_catalogue,
			 &importer->catalogue);
}

/* If no catalogue comes, the broker has dropped a will. */
static int on_refetch(struct emstar_event *timer, void *importer)
{
	plain_fetch_again(importer);
	catalogue_topic_subscribe(importer);
	presence_doubt(importer, REFETCH_TIMEOUT);
	return EMSTAR_RENEW;
}

void catalogue_topic_follow(struct importer *importer)
{
	bridge_timer_add(&importer->bridge, on_refetch, importer, &importer->plain.refetch);
	catalogue_topic_subscribe(importer);
}
