/* SPDX-License-Identifier: MIT */
/*
 * The MQTT library's internal types, and the functions that its files share.
 *
 * Each connection to the broker has a new libmosquitto client, which is given only what it can send
 * soon. Messages and subscriptions must outlast that client, so they are kept here.
 *
 * libmosquitto's callbacks only record what happened. Handlers, continuations and logging come
 * afterwards, so they may destroy anything, and they never run while SIGPIPE is blocked.
 */
#ifndef EMSTAR_MQTT_CORE_H
#define EMSTAR_MQTT_CORE_H

#include <unistd.h>

#include "base/list.h"
#include "loop/kind.h"
#include "mqtt/connector.h"

#define EMSTAR_MQTT_MAX_PROPERTIES 64

/* An internal message flag: the deadline applies only here, and is not sent with the message. */
#define EMSTAR_OUTGOING_LOCAL_DEADLINE (1ULL << 63)

/* An internal message flag: if the payload is too long, the error EMSGSIZE is sent instead. */
#define EMSTAR_OUTGOING_REPLY (1ULL << 62)

/* The filter that a barrier unsubscribes from */
#define EMSTAR_BARRIER_FILTER "emstar-barrier"
#define EMSTAR_MAX_BARRIERS 16

/* When a packet was given to libmosquitto */
struct emstar_mqtt_stamp {
	uint64_t serial; /* counts from 1 in the order of sending; 0 for no packet */
	int64_t time;
};

/* A copy of a message that is to be published */
struct emstar_outgoing {
	struct emstar_list link;
	struct emstar_mqtt *mqtt;
	struct emstar_outgoing **ref; /* if not NULL, *ref is cleared when it finishes */
	struct emstar_event *timer;
	struct emstar_cont cont;
	int64_t deadline;
	uint64_t flags;
	int mid; /* its MQTT message id while it is in flight or unwritten, or 0 */
	struct emstar_mqtt_stamp sent;
	int reason; /* of its acknowledgement */
	uint64_t position; /* of its acknowledgement, in the inbox */
	unsigned int losses;
	bool acknowledged; /* or written, if it needs no acknowledgement; its result is due */
	bool delivered; /* the broker may have passed it on */
	bool finished; /* has had its result; kept until libmosquitto is done with it */
	bool is_stripped; /* a reply that is sent without its payload */
	size_t len, correlation_len, size;
	char *correlation, *topic, *response_topic, *pairs; /* in this order, after the payload */
	char payload[];
};

#define to_outgoing(at) emstar_container_of(at, struct emstar_outgoing, link)

struct emstar_publish_queue {
	struct emstar_list waiting, no_subscriber, failed;
	struct emstar_list in_flight; /* sent, and waiting for an acknowledgement */
	struct emstar_list unwritten; /* need no acknowledgement, and libmosquitto has them */
	struct emstar_event *insist; /* a timer that resends those in ->no_subscriber */
	size_t count, bytes, nr_in_flight, nr_unwritten;
	size_t longest_accepted; /* payload, on this connection */
	int last_mid;
	uint64_t last_sent, last_acknowledged; /* serials */
	uint64_t dropped;
	bool has_warned; /* of a drop, since it was last empty */
	bool is_closed;
};

/* A copy of a received message */
struct emstar_incoming {
	struct emstar_list link;
	struct emstar_mqtt_msg msg;
	const char *flaw; /* if not NULL, ->msg has only its topic and length */
	size_t size, nr_ids;
	uint32_t *ids; /* of the subscriptions that it matches */
	const char *properties[];
};

struct emstar_inbox {
	struct emstar_list messages;
	size_t bytes;
	uint64_t nr_added, nr_taken; /* a position in the inbox is a value of ->nr_added */
	int64_t filled_at; /* when it last stopped being empty */
	bool is_reading_ahead;
	bool broker_has_dropped; /* the last connection ended for a lost acknowledgement */
	uint64_t nr_read_ahead; /* since it began to */
	uint64_t dropped;
	const char *drop_cause; /* not yet logged */
	bool has_warned; /* of a drop, since it was last empty */
};

struct emstar_barriers {
	struct {
		int mid;
		uint64_t serial;
	} unanswered[EMSTAR_MAX_BARRIERS];
	size_t count;
	struct emstar_mqtt_stamp last;
	uint64_t passed; /* the broker has handled the packets up to this serial */
};

struct emstar_ack_watch {
	uint64_t first_round; /* the last serial of the connection's first round */
	bool should_settle; /* see ack_watch.c; the only member that outlasts a connection */
	struct emstar_mqtt_stamp settle; /* the barrier that messages wait for */
	uint64_t suspect; /* up to this serial, acknowledgements are lost unless they come... */
	int64_t suspect_until; /* ...by this time */
	int64_t next_check;
};

struct emstar_id_gaps {
	int last, total;
	bool is_unordered;
};

struct emstar_keepalive {
	int64_t heard, sent; /* when the broker last sent anything, and when we did */
	bool is_probing; /* a barrier was sent since ->heard */
	int64_t advanced; /* when it was sent, or last seen to be on its way */
	uint64_t probe_end; /* where it ends in the TCP stream; UINT64_MAX if not yet known */
	uint32_t delivered; /* TCP segments, at the last check */
	int64_t next_check;
};

struct emstar_mqtt {
	struct emstar_event *event;
	struct emstar_mqtt_opts opts; /* its strings are not valid: see the connector */
	struct emstar_mqtt_connector *connector;
	pid_t pid;

	struct emstar_mqtt_features features; /* of the latest connection */
	struct mosquitto *client; /* NULL while there is no connection */
	int fd; /* a dup of the client's socket, which libmosquitto may close at any time */
	struct emstar_event *socket, *check, *retry;
	struct emstar_event *io; /* a notify, raised when there is work for a round */
	int64_t since, delay;
	uint64_t serial; /* of the last stamp */
	unsigned int nr_to_write; /* packets given to libmosquitto since the last write */
	unsigned int nr_read; /* packets in this round */
	bool is_writing;
	bool has_more; /* there may be more to read, even if poll() cannot see it */
	int reason; /* of the broker's DISCONNECT */
	char refusal[EMSTAR_MQTT_CAUSE_SIZE]; /* the last that was reported */
	const char *logged_cause; /* why a message was last refused */
	int64_t logged_at;

	struct emstar_publish_queue queue;
	struct emstar_inbox inbox;
	struct emstar_barriers barriers;
	struct emstar_ack_watch ack_watch;
	struct emstar_id_gaps id_gaps;
	struct emstar_keepalive keepalive;

	struct emstar_list subscriptions;
	uint32_t last_id;
	uint32_t busy_id; /* of the subscription that last received a message, or 0 */
	bool has_answers; /* some subscription may have an answer to report */
};

/* Note that a packet has been given to libmosquitto. */
static inline struct emstar_mqtt_stamp emstar_mqtt_stamp(struct emstar_mqtt *mqtt)
{
	mqtt->nr_to_write++;
	return (struct emstar_mqtt_stamp){ ++mqtt->serial, emstar_now() };
}

static inline int64_t emstar_mqtt_earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline void emstar_outgoing_move(struct emstar_outgoing *msg, struct emstar_list *to)
{
	emstar_list_remove(&msg->link);
	emstar_list_append(to, &msg->link);
}

/* The bytes that MQTT takes to encode a length or a subscription's id */
static inline size_t emstar_mqtt_varint_size(size_t value)
{
	return 1 + (value >= 1 << 7) + (value >= 1 << 14) + (value >= 1 << 21);
}

/* Whether the broker accepts a packet that has @len bytes after its fixed header */
static inline bool emstar_mqtt_fits(const struct emstar_mqtt *mqtt, size_t len)
{
	return 1 + emstar_mqtt_varint_size(len) + len <= mqtt->features.limits.max_packet;
}

/* Whether this process is a forked child of the one that made the connection. */
static inline bool emstar_mqtt_is_inherited(const struct emstar_mqtt *mqtt)
{
	return mqtt->pid != getpid();
}

/* connection.c */
int emstar_mqtt_get(const struct emstar_event *event, struct emstar_mqtt **mqtt);
int emstar_mqtt_composite_add(struct emstar_loop *loop, struct emstar_event *mqtt,
			      const struct emstar_composite_opts *given, struct emstar_event **ref);

/* client.c */
int emstar_mqtt_client_adopt(struct emstar_mqtt *mqtt, struct mosquitto *client);
int emstar_mqtt_client_read(struct emstar_mqtt *mqtt);
int emstar_mqtt_client_write(struct emstar_mqtt *mqtt);
void emstar_mqtt_client_acknowledge_reads(struct emstar_mqtt *mqtt);
void emstar_mqtt_client_abort(struct emstar_mqtt *mqtt);
void emstar_mqtt_client_disconnect(struct emstar_mqtt *mqtt);

/* linger.c */
void emstar_mqtt_linger(int fd);

/* barrier.c */
int emstar_barrier_send(struct emstar_mqtt *mqtt);
void emstar_barrier_answered(struct emstar_mqtt *mqtt, int mid);
void emstar_barrier_pass(struct emstar_mqtt *mqtt, uint64_t serial);

/* ack_watch.c */
void emstar_ack_watch_reset(struct emstar_mqtt *mqtt);
bool emstar_ack_watch_is_overdue(struct emstar_mqtt *mqtt);
bool emstar_ack_watch_holds_messages(const struct emstar_mqtt *mqtt);
bool emstar_ack_watch_find_loss(struct emstar_mqtt *mqtt);
int emstar_ack_watch_send(struct emstar_mqtt *mqtt);

/* id_gaps.c */
void emstar_id_gaps_note(struct emstar_id_gaps *gaps, int mid);
bool emstar_id_gaps_are_too_many(const struct emstar_id_gaps *gaps);

/* keepalive.c */
void emstar_keepalive_reset(struct emstar_mqtt *mqtt);
void emstar_keepalive_heard(struct emstar_mqtt *mqtt);
int emstar_keepalive_send(struct emstar_mqtt *mqtt);
bool emstar_keepalive_has_expired(struct emstar_mqtt *mqtt);
int64_t emstar_keepalive_next(const struct emstar_mqtt *mqtt);

/* outgoing.c */
int emstar_outgoing_new(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			struct emstar_outgoing **msg);
void emstar_outgoing_free(struct emstar_outgoing *msg);
int emstar_outgoing_check(const struct emstar_outgoing *msg);
int emstar_outgoing_send(struct emstar_outgoing *msg);
int emstar_outgoing_read_refusal(const struct emstar_outgoing *msg);

/* publish_queue.c */
void emstar_publish_queue_init(struct emstar_publish_queue *queue);
int emstar_publish_queue_add(struct emstar_mqtt *mqtt, const struct emstar_mqtt_publish_opts *opts,
			     struct emstar_outgoing **ref);
bool emstar_publish_queue_withdraw(struct emstar_outgoing *msg);
void emstar_publish_queue_finish(struct emstar_outgoing *msg, int error);

/* publish_window.c */
void emstar_publish_window_send(struct emstar_mqtt *mqtt);
void emstar_publish_window_written(struct emstar_mqtt *mqtt, int mid);
void emstar_publish_window_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason);
void emstar_publish_window_acknowledge_passed(struct emstar_mqtt *mqtt);
void emstar_publish_window_suspect_too_long(struct emstar_mqtt *mqtt);
void emstar_publish_window_conclude(struct emstar_mqtt *mqtt);
struct emstar_mqtt_stamp emstar_publish_window_oldest(struct emstar_mqtt *mqtt);
void emstar_publish_window_disconnected(struct emstar_mqtt *mqtt);
void emstar_publish_window_close(struct emstar_mqtt *mqtt);

/* subscription_list.c */
uint32_t emstar_subscriptions_new_id(struct emstar_mqtt *mqtt);
int emstar_subscriptions_send(struct emstar_mqtt *mqtt);
void emstar_subscriptions_acknowledge(struct emstar_mqtt *mqtt, int mid, int reason);
struct emstar_mqtt_stamp emstar_subscriptions_oldest(struct emstar_mqtt *mqtt);
void emstar_subscriptions_repeat(struct emstar_mqtt *mqtt, uint64_t serial);
int emstar_subscriptions_renumber_busy(struct emstar_mqtt *mqtt);
uint32_t emstar_subscriptions_match(struct emstar_mqtt *mqtt, uint32_t id);
void emstar_subscriptions_report(struct emstar_mqtt *mqtt);
void emstar_subscriptions_deliver(struct emstar_mqtt *mqtt, const struct emstar_incoming *incoming);
void emstar_subscriptions_disconnected(struct emstar_mqtt *mqtt);
void emstar_subscriptions_close(struct emstar_mqtt *mqtt);

/* inbox.c */
void emstar_inbox_set_overdue(struct emstar_inbox *inbox, bool is_overdue);
bool emstar_inbox_has_room(const struct emstar_mqtt *mqtt);
void emstar_inbox_add(struct emstar_mqtt *mqtt, struct emstar_incoming *incoming);
struct emstar_incoming *emstar_inbox_take(struct emstar_inbox *inbox);
void emstar_inbox_log_drops(struct emstar_inbox *inbox);
size_t emstar_inbox_clear(struct emstar_inbox *inbox);

/* incoming.c */
struct emstar_mqtt_parsed {
	struct emstar_mqtt_msg msg;
	char *response_topic;
	void *correlation;
	char *properties[2 * EMSTAR_MQTT_MAX_PROPERTIES + 1];
};

const char *emstar_mqtt_parse(struct emstar_mqtt_parsed *parsed,
			      const struct mosquitto_message *message,
			      const mosquitto_property *properties);
void emstar_mqtt_parsed_clear(struct emstar_mqtt_parsed *parsed);
struct emstar_incoming *emstar_incoming_new(const struct mosquitto_message *message,
					    const mosquitto_property *properties, size_t max_size);

/* topic.c */
bool emstar_mqtt_is_text(const char *text);
bool emstar_mqtt_is_topic(const char *topic);
bool emstar_mqtt_is_filter(const char *filter);

#endif
