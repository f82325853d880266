// SPDX-License-Identifier: MIT
#include <string.h>

#include "asks.h"
#include "bridge/names.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "feed.h"
#include "session.h"

#define MAX_SESSIONS 256

static bool has_room(const struct exporter *exporter)
{
	size_t count = 0;

	string_map_for_each(session, each, &exporter->sessions)
		count++;
	if (count >= MAX_SESSIONS)
		say_ratelimited("refused an importer: a node can have at most %d", MAX_SESSIONS);
	return count < MAX_SESSIONS;
}

static void send_reset(struct exporter *exporter, const char *id, uint64_t epoch)
{
	char *topic = join(exporter->bridge.sync, "frame/", id);
	struct emstar_buf *frame = new_buf();

	frame_write(frame, &(struct frame){ .epoch = epoch, .flags = FRAME_RESET });
	emstar_mqtt_publish(exporter->bridge.mqtt,
			    EMSTAR_OPTS(mqtt_publish, .topic = topic,
					.data = emstar_buf_data(frame),
					.len = emstar_buf_len(frame),
					.flags = EMSTAR_MQTT_NO_HOLD | EMSTAR_MQTT_NO_ACK));
	emstar_buf_free(frame);
	free(topic);
}

static bool take_wants(struct session *session, struct cursor *in)
{
	const struct string_map *exports = &session->sender.exporter->exports;
	struct want want;
	bool ok = true;

	while (ok && in->len && want_read(in, &want)) {
		char *key = must(strndup(want.key.data, want.key.len));

		ok = feed_take_want(
			sender_find_job(&session->sender, string_map_find(exports, key)), &want);
		free(key);
	}
	return ok && !in->is_bad;
}

/* Returns false if the importer must open a new epoch. */
static bool take_ask(struct session *session, const struct ask *ask, struct cursor *in)
{
	if (ask->number == 1 && ask->epoch > session->header.epoch)
		session_open(session, ask->epoch);
	if (!session->is_open || ask->epoch != session->header.epoch)
		return false;
	if ((ask->number != 1 && ask->number != ++session->asks) || !take_wants(session, in)) {
		session_close(session);
		return false;
	}
	session->importer_start = emstar_now() - ask->uptime;
	session->header.least_offset = ask->time - emstar_now();
	session->must_send |= ask->flags & ASK_PING;
	session_acknowledge(session, ask->frames, ask->time);
	return true;
}

static int on_ask(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct exporter *exporter = data;
	const char *id = strrchr(msg->topic, '/') + 1;
	struct session *session = string_map_find(&exporter->sessions, id);
	struct cursor in = { msg->data, msg->len };
	struct ask ask;

	if (!ask_read(&in, &ask) || !ask.epoch || strlen(id) != IMPORTER_ID_LEN) {
		say_ratelimited("dropped a message on %s: it is malformed", msg->topic);
		return EMSTAR_RENEW;
	}
	if (ask.flags & ASK_CLOSE) {
		if (session)
			session_remove(session);
		return EMSTAR_RENEW;
	}
	if (!session && ask.number == 1) {
		if (!has_room(exporter))
			return EMSTAR_RENEW;
		session = session_add(exporter, id);
	}
	if (!session || !take_ask(session, &ask, &in))
		send_reset(exporter, id, ask.epoch);
	return EMSTAR_RENEW;
}

void asks_subscribe(struct exporter *exporter)
{
	bridge_subscribe(&exporter->bridge, exporter->bridge.sync, "ask/+", on_ask,
			 &exporter->asks);
}
