// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "bridge/names.h"
#include "calls.h"
#include "catalogue_topic.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "device.h"
#include "items.h"
#include "plain.h"
#include "presence.h"
#include "session.h"

#define FIRST_RETRY_DELAY EMSTAR_SEC(1)
#define SUSPICIOUS_DELAY (8 * FIRST_RETRY_DELAY)
#define REOPEN_DELAY EMSTAR_MS(100)
#define MAX_PING_INTERVAL EMSTAR_SEC(60)

/* A node that has no will and answers none of this many pings has gone. */
#define MAX_MISSED_PINGS 4

/* Wants are small, but a broker may limit the size of a message. */
#define MAX_WANTS 512

static int64_t ping_interval(const struct importer *importer)
{
	return MIN(2 * importer->bridge.opts.keepalive, MAX_PING_INTERVAL);
}

static void on_opening_sent(struct emstar_label me, struct emstar_label you,
			    const struct emstar_result *result, void *data)
{
	struct importer *importer = data;
	struct session *session = &importer->session;

	if (result->error != -EACCES || session->is_forbidden)
		return;
	say("the broker does not allow publishing on %s; until it does, %s", session->topic,
	    "records that this importer misses are counted but not fetched again");
	session->is_forbidden = true;
	if (!importer->plain.values)
		plain_start(importer);
	catalogue_topic_subscribe(importer);
}

/* Only an opening asks the broker to acknowledge it. The exporter notices if another is lost. */
static void send_ask(struct importer *importer, uint64_t flags, struct cursor wants)
{
	struct session *session = &importer->session;
	bool is_opening = session->state == SESSION_OPENING && !(flags & ASK_CLOSE);
	struct emstar_buf *message = new_buf();

	session->ask.number = is_opening ? 1 : session->ask.number + 1;
	session->ask.flags = flags;
	session->ask.time = emstar_now();
	session->ask.uptime = session->ask.time - importer->started_at;
	ask_write(message, &session->ask);
	emstar_buf_append(message, wants.data ?: "", wants.len);
	emstar_mqtt_publish(
		importer->bridge.mqtt,
		EMSTAR_OPTS(mqtt_publish, .topic = session->topic, .data = emstar_buf_data(message),
			    .len = emstar_buf_len(message),
			    .cont = { .fn = is_opening ? on_opening_sent : NULL, .data = importer },
			    .flags = EMSTAR_MQTT_NO_HOLD | (is_opening ? 0 : EMSTAR_MQTT_NO_ACK)));
	emstar_buf_free(message);
}

/* One ask acknowledges all the frames of a round. */
static int on_answer(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;
	struct session *session = &importer->session;
	struct cursor in = { emstar_buf_data(session->wants), emstar_buf_len(session->wants) };
	struct want want;

	if (session->state != SESSION_OPEN)
		return EMSTAR_RENEW;
	do {
		struct cursor wants = in;

		while (in.len && wants.len - in.len < MAX_WANTS)
			want_read(&in, &want);
		wants.len -= in.len;
		send_ask(importer, 0, wants);
	} while (in.len);
	emstar_buf_reset(session->wants);
	timer_set(session->ping, ping_interval(importer));
	return EMSTAR_RENEW;
}

static void explain_silence(const struct importer *importer)
{
	const struct bridge *bridge = &importer->bridge;

	if (importer->session.is_offered)
		say("the node %s has a catalogue but does not answer; %s%s#", bridge->node,
		    "if it is running, let both ends read and write ", bridge->sync);
	else
		say("the node %s has no catalogue at this broker; waiting for its exporter",
		    bridge->node);
}

/* An opening is repeated in the same epoch, as on a slow link its answer may only be late. */
static int on_ping(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;
	struct session *session = &importer->session;
	bool is_retry = session->state == SESSION_OPENING && !importer->plain.values;

	if (session->state == SESSION_CLOSED)
		return EMSTAR_RENEW;
	if (is_retry && session->retry_delay == SUSPICIOUS_DELAY)
		explain_silence(importer);
	send_ask(importer, ASK_PING, (struct cursor){});
	timer_set(timer, is_retry ? session->retry_delay : ping_interval(importer));
	session->retry_delay = MIN(2 * session->retry_delay, ping_interval(importer));
	return EMSTAR_RENEW;
}

void session_reopen(struct importer *importer)
{
	struct session *session = &importer->session;

	session->state = SESSION_CLOSED;
	timer_set(session->reopen, EMSTAR_FOREVER);
	items_reset(importer);
	emstar_buf_reset(session->wants);
	if (!importer->plain.values)
		forwards_interrupt(importer);
	health_touch(&importer->bridge.health);
	if (!emstar_mqtt_is_connected(importer->bridge.mqtt))
		return;
	session->state = SESSION_OPENING;
	session->ask = (struct ask){ .epoch = session->ask.epoch + 1 };
	session->flags = 0;
	session->retry_delay = FIRST_RETRY_DELAY;
	on_ping(session->ping, importer);
}

static int on_reopen(struct emstar_event *timer, void *importer)
{
	session_reopen(importer);
	return EMSTAR_RENEW;
}

/* The exporter has connected, and has no epoch from before. */
static int on_hello(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *importer)
{
	presence_expect(importer);
	session_reopen(importer);
	return EMSTAR_RENEW;
}

static void accept_opening(struct importer *importer, const struct frame *frame)
{
	struct session *session = &importer->session;

	session->state = SESSION_OPEN;
	session->nonce = frame->nonce;
	session->is_forbidden = false;
	timer_set(session->ping, ping_interval(importer));
	plain_stop(importer);
}

static void measure_time(struct session *session, const struct frame *frame)
{
	int64_t most = emstar_now() - frame->time;

	/* A bound that was given before tells nothing new, and does not allow for drift since. */
	if (frame->least_offset == session->least_offset && session->clock.updated_at) {
		remote_clock_update(&session->clock, NO_LOWER_BOUND, most);
		return;
	}
	session->least_offset = frame->least_offset;
	session->round_trip = MAX(most - frame->least_offset, 0);
	remote_clock_update(&session->clock, frame->least_offset, most);
}

static bool take_frame(struct importer *importer, const struct frame *frame, struct cursor *pieces)
{
	struct session *session = &importer->session;

	if (frame->flags & FRAME_RESET || frame->number != session->ask.frames + !!pieces->len)
		return false;
	if (session->state == SESSION_OPENING)
		accept_opening(importer, frame);
	if (frame->nonce != session->nonce)
		return false;
	measure_time(session, frame);
	if (pieces->len || frame->flags & FRAME_PROBE)
		timer_advance(session->answer, 0);
	session->ask.frames = frame->number;
	session->backlog = frame->backlog;
	if (!items_receive(importer, pieces)) {
		say_ratelimited("dropped a malformed frame from the node %s",
				importer->bridge.node);
		return false;
	}
	if (frame->flags & ~session->flags & FRAME_LISTED)
		imports_remove_unlisted(importer);
	session->flags = frame->flags;
	presence_confirm(importer, MAX_MISSED_PINGS * ping_interval(importer));
	forwards_resume(importer);
	return true;
}

static int on_frame(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct importer *importer = data;
	struct session *session = &importer->session;
	struct cursor in = { msg->data, msg->len };
	struct frame frame;

	if (!frame_read(&in, &frame)) {
		say_ratelimited("dropped a message on %s: it is malformed", msg->topic);
		return EMSTAR_RENEW;
	}
	if (session->state == SESSION_CLOSED || frame.epoch != session->ask.epoch)
		return EMSTAR_RENEW;
	if (!take_frame(importer, &frame, &in)) {
		/* Wait a little, in case the same fault will end the next epoch too. */
		forwards_interrupt(importer);
		session->state = SESSION_CLOSED;
		timer_set(session->reopen, REOPEN_DELAY);
	}
	health_touch(&importer->bridge.health);
	return EMSTAR_RENEW;
}

void session_start(struct importer *importer)
{
	const char *id = importer_id(emstar_mqtt_caller_get_topic(importer->caller));
	struct session *session = &importer->session;
	struct bridge *bridge = &importer->bridge;
	char *frames = join("frame/", id, "");

	session->topic = join(bridge->sync, "ask/", id);
	session->wants = new_buf();
	bridge_subscribe(bridge, bridge->sync, frames, on_frame, &session->frames);
	bridge_subscribe(bridge, bridge->sync, "hello", on_hello, &session->hellos);
	bridge_timer_add(bridge, on_answer, importer, &session->answer);
	bridge_timer_add(bridge, on_ping, importer, &session->ping);
	bridge_timer_add(bridge, on_reopen, importer, &session->reopen);
	free(frames);
}

void session_stop(struct importer *importer)
{
	struct session *session = &importer->session;

	if (session->state == SESSION_OPEN)
		send_ask(importer, ASK_CLOSE, (struct cursor){});
	emstar_buf_free(session->wants);
	free(session->topic);
}
