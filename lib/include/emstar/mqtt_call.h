/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MQTT_CALL_H
#define EMSTAR_MQTT_CALL_H

#include <emstar/board.h>
#include <emstar/mqtt.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: Calls over MQTT
 *
 * A request is a message with a response topic and correlation data, and its reply carries that
 * data back. A reply that reports a failure has the user property "errno", such as "EINVAL". If
 * that error is not the answer of the code that did the work, the reply also has the property
 * "outcome": "refused" if the request did not run, or "unknown" if it may have run.
 *
 * A request that the broker may have passed on is never sent again. So a call waits for a
 * subscriber only while the broker answers its request with "no matching subscribers". Mosquitto
 * does, unless it is limited to QoS 0. With a broker that does not, a request that no one receives
 * fails at its deadline with -ETIMEDOUT, as one that may have run.
 */

/**
 * struct emstar_mqtt_caller_opts - options for emstar_mqtt_caller_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @mqtt: the connection, in the same loop
 * @capacity: the most unfinished calls; 0 means 1,024
 */
struct emstar_mqtt_caller_opts {
	size_t size;
	struct emstar_event_opts event;
	struct emstar_event *mqtt;
	size_t capacity;
};

/**
 * emstar_mqtt_caller_add() - add a client through which to make calls
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * The event subscribes to a topic for replies: "emstar-reply/" followed by a random id. When the
 * event ends, each unfinished call gets -ECANCELED.
 *
 * Return: As emstar_mqtt_subscription_add().
 */
EMSTAR_EXPORT int emstar_mqtt_caller_add(struct emstar_loop *loop,
					 const struct emstar_mqtt_caller_opts *opts,
					 struct emstar_event **ref);

/**
 * emstar_mqtt_caller_get_topic() - get the topic on which a caller receives its replies
 * @caller: the caller event, or NULL
 *
 * Return: "emstar-reply/ID", borrowed until the event ends; NULL for anything but a caller.
 */
EMSTAR_EXPORT const char *emstar_mqtt_caller_get_topic(const struct emstar_event *caller);

/**
 * emstar_mqtt_caller_get_reply() - in a call's continuation, get the message that ended the call
 * @caller: the caller event, or NULL
 *
 * Return: The reply, borrowed until the continuation returns; NULL if the call ended without one.
 */
EMSTAR_EXPORT const struct emstar_mqtt_msg *
emstar_mqtt_caller_get_reply(const struct emstar_event *caller);

/**
 * emstar_mqtt_call() - start a call
 * @caller: the caller event, or NULL
 * @topic: where the request goes; copied
 * @request: copied; may be NULL if @len is 0
 * @len: its length
 * @timeout: counted from now, including any wait for the broker or for a subscriber. With
 *           EMSTAR_FOREVER, a call whose request is lost never ends. 0 means 5 s.
 * @cont: gets exactly one final result, never before this function has returned. The result's data
 *        has a NUL after it.
 * @you: NULL, or receives the call's label, which is nil on failure
 *
 * Unless the result has EMSTAR_RESULT_DELIVERED, the request did not run and is safe to send again.
 * The result's error is the one in the reply, or else -ETIME if the request was not delivered in
 * time, -ETIMEDOUT if no reply came, -EBADMSG for a malformed reply, -ECANCELED, or the broker's
 * refusal as for emstar_mqtt_publish().
 *
 * Return: 0; or an error, and then @cont is never called: -EAGAIN if the caller event is at its
 * capacity, or an error of emstar_mqtt_publish().
 */
EMSTAR_EXPORT int emstar_mqtt_call(struct emstar_event *caller, const char *topic,
				   const void *request, size_t len, int64_t timeout,
				   struct emstar_cont cont, struct emstar_label *you);

/**
 * emstar_mqtt_cancel() - cancel a call
 * @caller: the caller event, or NULL
 * @you: the call's label
 *
 * A request that has not yet been sent is dropped. A request that has been sent keeps running,
 * until its deadline. The final result comes from the loop, not from this function.
 *
 * Return: 0, and the result will be -ECANCELED; -EALREADY; -ESTALE if the result has been delivered
 * or the label is not this event's; -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_mqtt_cancel(struct emstar_event *caller, struct emstar_label you);

/**
 * typedef emstar_mqtt_request_fn - the handler of a service
 * @event: the service, valid until the handler returns even if it is destroyed
 * @msg: the request, borrowed until the handler returns
 * @label: names the request; keep it to reply later
 * @reply: an empty buffer for the reply, which is sent with an error too; borrowed. If a write to
 *         the buffer fails, the caller gets that error, unless the handler returns an error of its
 *         own.
 * @data: from the event's options
 *
 * Return: As an &emstar_request_fn does: 0, a negative errno, EMSTAR_DEFER or EMSTAR_DONE.
 */
typedef int (*emstar_mqtt_request_fn)(struct emstar_event *event, const struct emstar_mqtt_msg *msg,
				      struct emstar_label label, struct emstar_buf *reply,
				      void *data);

/**
 * struct emstar_mqtt_service_opts - options for emstar_mqtt_service_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @mqtt: the connection, in the same loop
 * @filter: the topic filter on which requests arrive, as for a subscription; copied
 * @handler: called for each request; required
 * @report: as for a subscription
 * @data: passed to both
 * @capacity: the most unanswered requests; further requests are refused with EAGAIN; 0 means 4,096
 */
struct emstar_mqtt_service_opts {
	size_t size;
	struct emstar_event_opts event;
	struct emstar_event *mqtt;
	const char *filter;
	emstar_mqtt_request_fn handler;
	emstar_report_fn report;
	void *data;
	size_t capacity;
};

/**
 * emstar_mqtt_service_add() - answer requests
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * A request with no response topic runs, and its reply is dropped. A request is logged and not run
 * if it is retained, if its response topic has a wildcard, or if its response topic starts with
 * "emstar" but not with "emstar-reply/".
 *
 * A duplicate request, which has the same topic, response topic and correlation data as an earlier
 * request, is not run again and gets the same reply. Answered requests are remembered for a minute,
 * up to a limit of 16,384 requests and 16 MiB.
 *
 * Return: As emstar_mqtt_subscription_add().
 */
EMSTAR_EXPORT int emstar_mqtt_service_add(struct emstar_loop *loop,
					  const struct emstar_mqtt_service_opts *opts,
					  struct emstar_event **ref);

/**
 * emstar_mqtt_reply() - answer a request that was deferred
 * @service: the service, or NULL
 * @label: as the handler got it
 * @error: 0, or a negative errno
 * @reply: copied; may be NULL if @len is 0. A reply that is too long for the connection's max_size
 *         or for the broker is left out, and turns success into -EMSGSIZE.
 * @len: its length
 *
 * If the broker is not connected or the caller is not subscribed, the reply waits for them until
 * the request's deadline, but for at least a second and at most a minute. The reply has no
 * continuation, so it may be dropped if the connection reaches its capacity.
 *
 * Return: 0, -ESTALE if the request has been answered, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_mqtt_reply(struct emstar_event *service, struct emstar_label label,
				    int error, const void *reply, size_t len);

/**
 * emstar_mqtt_relay() - answer a request with the final result of other work, including its flags
 * @service: the service, or NULL
 * @label: as the handler got it
 * @result: borrowed. A failure without EMSTAR_RESULT_DELIVERED tells the caller that nothing ran.
 *
 * Return: As emstar_mqtt_reply().
 */
EMSTAR_EXPORT int emstar_mqtt_relay(struct emstar_event *service, struct emstar_label label,
				    const struct emstar_result *result);

/**
 * emstar_mqtt_relay_with() - like emstar_mqtt_relay(), with user properties on the reply
 * @service: the service, or NULL
 * @label: as the handler got it
 * @result: as for emstar_mqtt_relay()
 * @properties: NULL, or up to 8 pairs of a name and a value, ending with NULL; copied. The reply to
 *              a duplicate of the request does not have them.
 *
 * Return: As emstar_mqtt_reply(). With too many properties it is -E2BIG, and nothing is answered.
 */
EMSTAR_EXPORT int emstar_mqtt_relay_with(struct emstar_event *service, struct emstar_label label,
					 const struct emstar_result *result,
					 const char *const *properties);

/**
 * struct emstar_mqtt_remote_opts - options for emstar_mqtt_remote_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @mqtt: the connection, in the same loop
 * @board: borrowed for the life of the event
 * @pool: any name. The broker gives each request to one of the boards that use this name.
 * @report: as for a subscription: EMSTAR_LINK_UP means that requests can come
 * @data: passed to @report
 * @capacity: the most unanswered requests, and the most unfinished messages; 0 means 4,096
 */
struct emstar_mqtt_remote_opts {
	size_t size;
	struct emstar_event_opts event;
	struct emstar_event *mqtt;
	struct emstar_board *board;
	const char *pool;
	emstar_report_fn report;
	void *data;
	size_t capacity;
};

/**
 * emstar_mqtt_remote_add() - join a board to a controller, as a worker in a pool
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * A call to "emstar-task/POOL/FUNCTION" starts a registered function, as emstar_remote_start()
 * does. Messages from tasks go to "emstar-controller/POOL": emstar_task_ask() makes a call, and
 * emstar_task_tell() sends a plain message. POOL and FUNCTION are escaped with
 * emstar_mqtt_escape().
 *
 * Return: As emstar_mqtt_subscription_add() and emstar_remote_add().
 */
EMSTAR_EXPORT int emstar_mqtt_remote_add(struct emstar_loop *loop,
					 const struct emstar_mqtt_remote_opts *opts,
					 struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
