/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MQTT_H
#define EMSTAR_MQTT_H

#include <emstar/buf.h>
#include <emstar/link.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: MQTT
 *
 * libemstar-mqtt makes an MQTT 5 connection an event. A thread looks up the broker and connects,
 * and then ends; all else happens in the loop. Each connection starts a clean session, so the
 * broker keeps nothing for a client that is away. The broker must support subscription identifiers.
 *
 * The first connection has the process ignore SIGPIPE, unless that has a handler. Older releases of
 * libmosquitto replace even a handler.
 *
 * Events that use a connection are its children, unless they are given another parent. In a forked
 * child, destroying any of them sends nothing and calls no continuation.
 */

/**
 * enum emstar_mqtt_flags - how a connection behaves
 * @EMSTAR_MQTT_TLS: use TLS, and verify the broker's certificate and name. Any of the files implies
 *                   this.
 * @EMSTAR_MQTT_RETAIN_WILL: the will is a retained message
 */
enum emstar_mqtt_flags {
	EMSTAR_MQTT_TLS = 1 << 0,
	EMSTAR_MQTT_RETAIN_WILL = 1 << 1,
};

/**
 * struct emstar_mqtt_opts - options for emstar_mqtt_add(); all strings are copied
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @broker: "HOST", "HOST:PORT" or "[ADDRESS]:PORT"; the port is 1883, or 8883 with TLS
 * @client_id: NULL to let the broker choose. A client displaces any other that has its id.
 * @user: NULL for none
 * @password_file: its first line that is not empty, less the line end, is the password; a NUL in
 *                 it gives -EILSEQ. If NULL, a @user's password is $EMSTAR_MQTT_PASSWORD, unless
 *                 the program is set-user-ID.
 * @ca_file: the authorities to trust, in PEM; NULL for those of the system
 * @cert_file: NULL, or this client's certificate, in PEM
 * @key_file: its key, with no pass phrase
 * @will_topic: if not NULL, the broker publishes @will here whenever a connection ends, even by
 *              emstar_event_destroy()
 * @will: copied; may be NULL if @will_len is 0
 * @will_len: its length
 * @report: hears EMSTAR_LINK_UP, EMSTAR_LINK_LOST and EMSTAR_LINK_REFUSED. The last is not repeated
 *          for the same cause; its error is -EKEYREJECTED if TLS failed, -EACCES for a wrong
 *          password, -ENXIO for an unknown host, -ETIMEDOUT for a silent broker, or another. With no
 *          handler, bad news is logged.
 * @data: passed to @report; stays the caller's
 * @keepalive: from 5 s to 18 h; 0 is 15 s. Either side gives up a silent peer in about twice this.
 *             It is also the time allowed to an attempt, its lookup included.
 * @max_delay: the longest pause between attempts, which starts at 0.1 s and doubles; 0 is 10 s
 * @max_size: the longest payload, up to 64 MiB; 0 is 1 MiB. A longer one that arrives is logged and
 *            dropped. The broker is asked not to send those that are much longer.
 * @capacity: the most messages that may wait to be sent or acknowledged; 0 is 4,096
 * @max_bytes: the most bytes in those; 0 is 16 times @max_size
 * @flags: a set of &enum emstar_mqtt_flags
 */
struct emstar_mqtt_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *broker;
	const char *client_id;
	const char *user;
	const char *password_file;
	const char *ca_file;
	const char *cert_file;
	const char *key_file;
	const char *will_topic;
	const void *will;
	size_t will_len;
	emstar_report_fn report;
	void *data;
	int64_t keepalive;
	int64_t max_delay;
	size_t max_size;
	size_t capacity;
	size_t max_bytes;
	uint64_t flags;
};

/**
 * emstar_mqtt_add() - keep a connection to a broker, through its restarts
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Ending the event never waits. It sends what the socket takes at once, so to be sure of a last
 * message, wait for its continuation. A paused connection sends nothing, and the broker may end it.
 *
 * Return: 0; -EINVAL for a bad address or keep-alive, or the error of reading a file, which are also
 * logged with their cause; -EMFILE; or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_mqtt_add(struct emstar_loop *loop, const struct emstar_mqtt_opts *opts,
				  struct emstar_event **ref);

/**
 * emstar_mqtt_is_connected() - ask whether the broker has accepted a connection that still stands
 * @mqtt: the connection, or NULL
 *
 * Return: False for anything else.
 */
EMSTAR_EXPORT bool emstar_mqtt_is_connected(const struct emstar_event *mqtt);

/**
 * emstar_mqtt_get_dropped() - count the messages that were given up with no continuation to tell
 * @mqtt: the connection, or NULL
 *
 * Return: The number since the event was added; 0 for anything but a connection.
 */
EMSTAR_EXPORT uint64_t emstar_mqtt_get_dropped(const struct emstar_event *mqtt);

/**
 * enum emstar_mqtt_msg_flags - how a message travels. By default it waits for a connection, and is
 *                              sent again on the next until the broker acknowledges it (QoS 1).
 * @EMSTAR_MQTT_RETAIN: the broker keeps it for later subscribers; an empty one clears the topic.
 *                      This is the only flag that a received message can have.
 * @EMSTAR_MQTT_NO_ACK: it is done once it is written to the socket (QoS 0)
 * @EMSTAR_MQTT_NO_RESEND: it fails if the connection is lost after it was sent
 * @EMSTAR_MQTT_NO_HOLD: it also fails if there is no connection, or that is lost before it is sent
 * @EMSTAR_MQTT_INSIST: while the broker says that no one subscribes, send it again every 0.25 s.
 *                      Later messages may overtake it.
 */
enum emstar_mqtt_msg_flags {
	EMSTAR_MQTT_RETAIN = 1 << 0,
	EMSTAR_MQTT_NO_ACK = 1 << 1,
	EMSTAR_MQTT_NO_RESEND = 1 << 2,
	EMSTAR_MQTT_NO_HOLD = 1 << 3,
	EMSTAR_MQTT_INSIST = 1 << 4,
};

/**
 * struct emstar_mqtt_publish_opts - a message for emstar_mqtt_publish(); all of it is copied
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @topic: with no wildcard and at most 200 levels; see emstar_mqtt_escape()
 * @data: may be NULL if @len is 0
 * @len: its length
 * @response_topic: may be NULL
 * @correlation: may be NULL if @correlation_len is 0
 * @correlation_len: its length, up to 65,535
 * @properties: NULL, or user properties: names and values in turn, and then NULL
 * @deadline: 0 or EMSTAR_FOREVER for none; or when to give up, on the clock of emstar_now(). What is
 *            left of it goes along, as the expiry interval and as the property "timeout-ms".
 * @cont: gets one final result, with a nil label, and never before the call has returned
 * @flags: a set of &enum emstar_mqtt_msg_flags
 */
struct emstar_mqtt_publish_opts {
	size_t size;
	const char *topic;
	const void *data;
	size_t len;
	const char *response_topic;
	const void *correlation;
	size_t correlation_len;
	const char *const *properties;
	int64_t deadline;
	struct emstar_cont cont;
	uint64_t flags;
};

/**
 * emstar_mqtt_publish() - send a message, after those that were published before it
 * @mqtt: the connection, or NULL
 * @opts: the message
 *
 * If the connection holds all that it may, the oldest unsent messages that have no continuation are
 * dropped and counted. The result is 0 once the broker has the message, or else:
 *
 * * -ETIME, -ETIMEDOUT: the deadline passed before it was sent, or after
 * * -ENOTCONN, -ECONNRESET: the connection was lost before it was sent, or after. That ends any
 *   message the fifth time, since it may be the cause.
 * * -EACCES, -EMSGSIZE, -EREMOTEIO: the broker would not take it
 * * -ECANCELED: the event ended
 *
 * It has EMSTAR_RESULT_DELIVERED if the broker may have passed the message on.
 *
 * Return: 0; or, with no callback, -EAGAIN if no room can be made, -EMSGSIZE, -ENOTCONN with
 * EMSTAR_MQTT_NO_HOLD, -ETIME, -ENOMEM, -ECHILD, -ENOENT, -E2BIG or -EINVAL.
 */
EMSTAR_EXPORT int emstar_mqtt_publish(struct emstar_event *mqtt,
				      const struct emstar_mqtt_publish_opts *opts);

/**
 * struct emstar_mqtt_msg - a message that has arrived; it may gain members at its end
 * @topic: its topic
 * @data: with a NUL after it; never NULL
 * @len: its length, without the NUL
 * @response_topic: NULL if it has none
 * @correlation: NULL if it has none
 * @correlation_len: its length
 * @properties: its user properties: names and values in turn, and then NULL. A message with more
 *              than 64 is logged and dropped.
 * @deadline: when its sender gives up, on the clock of emstar_now(); or EMSTAR_FOREVER
 * @flags: EMSTAR_MQTT_RETAIN if it was published so, whether just now or earlier
 */
struct emstar_mqtt_msg {
	const char *topic;
	const void *data;
	size_t len;
	const char *response_topic;
	const void *correlation;
	size_t correlation_len;
	const char *const *properties;
	int64_t deadline;
	uint64_t flags;
};

/**
 * emstar_mqtt_get_property() - find a user property of a message
 * @msg: the message
 * @name: matched exactly
 *
 * Return: The first such value, borrowed from the message; or NULL.
 */
EMSTAR_EXPORT const char *emstar_mqtt_get_property(const struct emstar_mqtt_msg *msg,
						   const char *name);

/**
 * typedef emstar_mqtt_msg_fn - the handler of a subscription
 * @event: the subscription, valid until the handler returns even if it is destroyed
 * @msg: borrowed, with all that it points to, until the handler returns
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_mqtt_msg_fn)(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
				  void *data);

/**
 * enum emstar_mqtt_subscription_flags - what a subscription leaves out
 * @EMSTAR_MQTT_NO_LOCAL: what this connection publishes. Not for a shared subscription.
 * @EMSTAR_MQTT_AT_MOST_ONCE: acknowledgements (QoS 0). So the broker never gives a shared message to
 *                            a second member, when it has lost the first.
 */
enum emstar_mqtt_subscription_flags {
	EMSTAR_MQTT_NO_LOCAL = 1 << 0,
	EMSTAR_MQTT_AT_MOST_ONCE = 1 << 1,
};

/**
 * struct emstar_mqtt_subscription_opts - options for emstar_mqtt_subscription_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @mqtt: the connection, in the same loop
 * @filter: a topic filter, or "$share/GROUP/FILTER" to share its messages with others; copied
 * @handler: called for each message; required
 * @report: hears EMSTAR_LINK_UP when the broker has confirmed the subscription, EMSTAR_LINK_LOST
 *          and EMSTAR_LINK_REFUSED. With no handler, a refusal is logged.
 * @data: passed to both; stays the caller's
 * @flags: a set of &enum emstar_mqtt_subscription_flags
 */
struct emstar_mqtt_subscription_opts {
	size_t size;
	struct emstar_event_opts event;
	struct emstar_event *mqtt;
	const char *filter;
	emstar_mqtt_msg_fn handler;
	emstar_report_fn report;
	void *data;
	uint64_t flags;
};

/**
 * emstar_mqtt_subscription_add() - subscribe, now and on every later connection
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Subscriptions go to the broker in the order in which they were added, ahead of unsent messages.
 * One that is paused misses its messages and reports. It ends with its connection's event.
 *
 * Return: 0, -EEXIST if the connection has this filter already, -ENOENT if there is no connection
 * event, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_mqtt_subscription_add(struct emstar_loop *loop,
					       const struct emstar_mqtt_subscription_opts *opts,
					       struct emstar_event **ref);

/**
 * emstar_mqtt_escape() - add any bytes to a topic, as text within one level
 * @topic: has the text added
 * @name: borrowed
 * @len: its length
 *
 * '%', '/', '+', '#', a leading '$', and each byte that MQTT does not allow, become '%' and two
 * upper-case hex digits.
 *
 * Return: 0 or the buffer's error.
 */
EMSTAR_EXPORT int emstar_mqtt_escape(struct emstar_buf *topic, const void *name, size_t len);

/**
 * emstar_mqtt_unescape() - undo emstar_mqtt_escape()
 * @name: has the bytes added, or nothing on failure. They may include '/' and NUL.
 * @level: borrowed
 * @len: its length
 *
 * Return: 0, -EBADMSG if emstar_mqtt_escape() would not have written @level, or the buffer's error.
 */
EMSTAR_EXPORT int emstar_mqtt_unescape(struct emstar_buf *name, const char *level, size_t len);

EMSTAR_END_DECLS

#endif
