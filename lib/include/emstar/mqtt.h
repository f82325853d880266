/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MQTT_H
#define EMSTAR_MQTT_H

#include <emstar/buf.h>
#include <emstar/link.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: MQTT
 *
 * libemstar-mqtt makes an MQTT 5 connection an event. A short-lived thread looks up the broker's
 * address and connects; everything else happens in the loop. Each connection starts a clean
 * session, so the broker keeps nothing for a client that is disconnected. The broker must support
 * subscription identifiers.
 *
 * The library never raises SIGPIPE and keeps the program's handling of it. Its fds are closed on
 * exec.
 *
 * Events that use a connection are its children, unless they are given another parent. In a forked
 * child, destroying any of them sends nothing and calls no continuation.
 */

/**
 * enum emstar_mqtt_flags - how a connection behaves
 * @EMSTAR_MQTT_TLS: use TLS, and verify the broker's certificate and name. Setting ca_file,
 *                   cert_file or key_file implies this flag.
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
 * @client_id: NULL to let the broker choose. The broker disconnects any other client that has the
 *             same id.
 * @user: NULL for none
 * @password_file: a file whose first non-empty line, without its line end, is the password; a NUL
 *                 in the password fails with -EILSEQ. If this is NULL and @user is set, the
 *                 password is $EMSTAR_MQTT_PASSWORD, unless the program is set-user-ID.
 * @ca_file: the authorities to trust, in PEM; NULL for those of the system
 * @cert_file: NULL, or this client's certificate, in PEM
 * @key_file: its key, with no pass phrase
 * @will_topic: if not NULL, the broker publishes @will here whenever a connection ends, even by
 *              emstar_event_destroy()
 * @will: copied; may be NULL if @will_len is 0
 * @will_len: its length
 * @report: called with EMSTAR_LINK_UP, EMSTAR_LINK_LOST and EMSTAR_LINK_REFUSED. A refusal is not
 *          reported again for the same cause. Its error is -EKEYREJECTED if TLS failed, -EACCES for
 *          a wrong password, -ENXIO for an unknown host, -ETIMEDOUT if the broker did not respond,
 *          -EOPNOTSUPP if it cannot retain the will, or another errno. With no handler, refusals
 *          and lost connections are logged.
 * @data: passed to @report
 * @keepalive: from 5 s to 18 h; 0 means 15 s. Either side drops the connection if its peer is
 *             silent for about twice this time, but a slow transfer is not silence. It is also the
 *             timeout of each attempt to connect, including the name lookup.
 * @max_delay: the longest delay between attempts to connect; 0 means 10 s. The delay starts at
 *             0.1 s and doubles.
 * @max_size: the longest payload, up to 64 MiB; 0 means 1 MiB. A longer incoming message is logged
 *            and dropped. The broker is asked not to send messages that are much longer.
 * @capacity: the most messages that may wait to be sent or acknowledged; 0 means 4,096
 * @max_bytes: the most bytes in those waiting messages; 0 means 16 times @max_size. The same
 *             amount, but at least 1 MiB, of received messages may wait for slow handlers.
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
 * emstar_mqtt_add() - connect to a broker, and reconnect whenever the connection is lost
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Ending the event never blocks: it sends only what the socket accepts at once, and a thread keeps
 * the socket open for up to 10 s until the broker has read that. To be sure that a last message
 * arrives, wait for its continuation first. A paused connection sends nothing, so the broker may
 * disconnect it.
 *
 * Return: 0; -EINVAL for a bad address or keep-alive, or the error of reading a file, which are
 * also logged with their cause; -EMFILE; or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_mqtt_add(struct emstar_loop *loop, const struct emstar_mqtt_opts *opts,
				  struct emstar_event **ref);

/**
 * emstar_mqtt_is_connected() - ask whether the event is now connected to the broker
 * @mqtt: the connection, or NULL
 *
 * Return: True if the broker has accepted the connection and it has not been lost since. False
 * otherwise, and for NULL or an event of another kind.
 */
EMSTAR_EXPORT bool emstar_mqtt_is_connected(const struct emstar_event *mqtt);

/**
 * emstar_mqtt_get_dropped() - count the messages with no continuation that failed or were dropped
 * @mqtt: the connection, or NULL
 *
 * Return: The number since the event was added; 0 for anything but a connection.
 */
EMSTAR_EXPORT uint64_t emstar_mqtt_get_dropped(const struct emstar_event *mqtt);

/**
 * emstar_mqtt_get_dropped_incoming() - count the received messages that the library dropped
 * @mqtt: the connection, or NULL
 *
 * These were malformed or too long, or the handlers were too far behind. What the broker drops, and
 * what a paused subscription misses, is not counted.
 *
 * Return: The number since the event was added; 0 for anything but a connection.
 */
EMSTAR_EXPORT uint64_t emstar_mqtt_get_dropped_incoming(const struct emstar_event *mqtt);

/**
 * struct emstar_mqtt_limits - what the broker accepts; later releases may add members at the end
 * @max_packet: the longest packet in bytes, with its header, topic and properties. If the broker
 *              announces none, this is MQTT's own limit of about 256 MiB.
 * @max_unacknowledged: the most messages that are sent and not yet acknowledged: the broker's
 *                      Receive Maximum, but at most 64. Messages with EMSTAR_MQTT_NO_ACK do not
 *                      count.
 */
struct emstar_mqtt_limits {
	size_t max_packet;
	size_t max_unacknowledged;
};

/**
 * emstar_mqtt_get_limits() - get the limits that the broker announced on the latest connection
 * @mqtt: the connection, or NULL
 *
 * Before the first connection, the limits are those of a default mosquitto: MQTT's longest packet,
 * and 20 messages. They change just before EMSTAR_LINK_UP is reported.
 *
 * Return: The limits, borrowed until the event ends; NULL for anything but a connection.
 */
EMSTAR_EXPORT const struct emstar_mqtt_limits *
emstar_mqtt_get_limits(const struct emstar_event *mqtt);

/**
 * enum emstar_mqtt_msg_flags - how a message is sent
 * @EMSTAR_MQTT_RETAIN: the broker keeps the message for later subscribers; an empty message clears
 *                      the topic. This is the only flag that a received message can have.
 * @EMSTAR_MQTT_NO_ACK: the message is complete once it is written to the socket (QoS 0). It takes
 *                      no place in the broker's window, but never overtakes an earlier message.
 * @EMSTAR_MQTT_NO_RESEND: the message fails, and is not sent again, if the connection is lost after
 *                         it was sent
 * @EMSTAR_MQTT_NO_HOLD: like EMSTAR_MQTT_NO_RESEND, but the message also fails if there is no
 *                       connection, or if the connection is lost before the message is sent
 * @EMSTAR_MQTT_INSIST: while the broker reports that there is no subscriber, send the message again
 *                      every 0.25 s. Later messages may overtake it.
 * @EMSTAR_MQTT_NEED_SUBSCRIBER: if the broker reports that there is no subscriber, the result is
 *                               -ENXIO. A retained message is retained all the same. This flag has
 *                               no effect with EMSTAR_MQTT_NO_ACK or EMSTAR_MQTT_INSIST.
 *
 * By default a message waits for a connection, and is sent again on each new connection until the
 * broker acknowledges it (QoS 1). If an acknowledgement is lost, the library reconnects, and sends
 * that message and all later ones again in order.
 *
 * MQTT does not oblige a broker to report that there is no subscriber. Mosquitto does, unless it is
 * limited to QoS 0. With no such report, EMSTAR_MQTT_INSIST and EMSTAR_MQTT_NEED_SUBSCRIBER have no
 * effect.
 */
enum emstar_mqtt_msg_flags {
	EMSTAR_MQTT_RETAIN = 1 << 0,
	EMSTAR_MQTT_NO_ACK = 1 << 1,
	EMSTAR_MQTT_NO_RESEND = 1 << 2,
	EMSTAR_MQTT_NO_HOLD = 1 << 3,
	EMSTAR_MQTT_INSIST = 1 << 4,
	EMSTAR_MQTT_NEED_SUBSCRIBER = 1 << 5,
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
 * @properties: NULL, or user properties: alternating names and values, ending with NULL
 * @deadline: 0 or EMSTAR_FOREVER for none; or when to give up, on the clock of emstar_now(). The
 *            time that remains is sent with the message, as the expiry interval and as the property
 *            "timeout-ms".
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
 * If the connection has reached its capacity or max_bytes, the oldest unsent messages that have no
 * continuation are dropped and counted. The continuation gets 0 once the broker has the message, or
 * else one of these errors:
 *
 * * -ETIME: the deadline passed before the message was sent
 * * -ETIMEDOUT: the deadline passed after the message was sent
 * * -ENOTCONN: the connection was lost before the message was sent
 * * -ECONNRESET: the connection was lost after the message was sent. Whatever its flags, a message
 *   fails the fifth time that this happens, since the message may be the cause.
 * * -EACCES: the broker does not authorize the message
 * * -EMSGSIZE: the message is too long for the broker
 * * -EOPNOTSUPP: the message has EMSTAR_MQTT_RETAIN, and the broker has no retained messages
 * * -EREMOTEIO: the broker refused the message for another reason, which is logged
 * * -ENXIO: no one subscribes, and the message has EMSTAR_MQTT_NEED_SUBSCRIBER
 * * -ECANCELED: the event ended
 *
 * The result has EMSTAR_RESULT_DELIVERED if the broker may have passed the message on. Results that
 * come from acknowledgements are given in the order of sending.
 *
 * Return: 0; or an error, and then the continuation is never called: -EAGAIN if no room can be
 * made; -EMSGSIZE beyond max_size or the connected broker's limit; -EOPNOTSUPP if the connected
 * broker cannot retain; -ENOTCONN with EMSTAR_MQTT_NO_HOLD; -ETIME, -ENOMEM, -ECHILD, -ENOENT,
 * -E2BIG or -EINVAL.
 */
EMSTAR_EXPORT int emstar_mqtt_publish(struct emstar_event *mqtt,
				      const struct emstar_mqtt_publish_opts *opts);

/**
 * struct emstar_mqtt_msg - a received message; later releases may add members at the end
 * @topic: its topic
 * @data: with a NUL after it; never NULL
 * @len: its length, without the NUL
 * @response_topic: NULL if it has none
 * @correlation: NULL if it has none
 * @correlation_len: its length
 * @properties: its user properties: alternating names and values, ending with NULL. A message with
 *              more than 64 properties is logged and dropped.
 * @deadline: when its sender gives up, on the clock of emstar_now(); or EMSTAR_FOREVER
 * @flags: EMSTAR_MQTT_RETAIN if the message was published with that flag, whether just now or
 *         earlier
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
 * enum emstar_mqtt_subscription_flags - how a subscription behaves
 * @EMSTAR_MQTT_NO_LOCAL: do not receive the messages that this connection publishes. Not for a
 *                        shared subscription.
 * @EMSTAR_MQTT_AT_MOST_ONCE: receive without acknowledgements (QoS 0). In a shared subscription,
 *                            the broker then never sends a message again to a second member after
 *                            losing its connection to the first.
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
 * @filter: a topic filter, or "$share/GROUP/FILTER" to share its messages with others; copied.
 *          The filter "emstar-barrier" is reserved.
 * @handler: called for each message; required
 * @report: called with EMSTAR_LINK_UP when the broker has confirmed the subscription, and with
 *          EMSTAR_LINK_LOST and EMSTAR_LINK_REFUSED. A refusal's error is -EACCES, -EOPNOTSUPP if
 *          the broker has no wildcard or shared subscriptions, -EMSGSIZE if the filter is too long
 *          for it, or -EREMOTEIO. With no handler, a refusal is logged.
 * @data: passed to both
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
 * While a subscription is paused, its messages and reports are dropped. A subscription ends when
 * its connection's event ends.
 *
 * Return: 0, -EEXIST if the connection has this filter already, -ENOENT if there is no connection
 * event, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_mqtt_subscription_add(struct emstar_loop *loop,
					       const struct emstar_mqtt_subscription_opts *opts,
					       struct emstar_event **ref);

/**
 * emstar_mqtt_escape() - append arbitrary bytes to a topic, escaped to fit in one level
 * @topic: the buffer to which the escaped text is appended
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
 * @name: the buffer to which the bytes are appended; nothing is appended on failure. The bytes may
 *        include '/' and NUL.
 * @level: borrowed
 * @len: its length
 *
 * Return: 0, -EBADMSG if emstar_mqtt_escape() would not have written @level, or the buffer's error.
 */
EMSTAR_EXPORT int emstar_mqtt_unescape(struct emstar_buf *name, const char *level, size_t len);

EMSTAR_END_DECLS

#endif
