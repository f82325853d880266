// SPDX-License-Identifier: MIT
/*
 * The connection's event: it connects, drives the libmosquitto client, and reconnects after a loss.
 */
#include <errno.h>
#include <fcntl.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/log.h>
#include <emstar/notify.h>
#include <emstar/timer.h>

#include "base/opts.h"
#include "mqtt/core.h"

#define FIRST_DELAY EMSTAR_MS(100)
#define STABLE_TIME EMSTAR_SEC(10) /* a connection that lasts this long resets the retry delay */
#define READS_IN_A_ROUND 64
#define USUAL_WINDOW 20
#define MAX_SIZE ((size_t)64 << 20)
#define PUBLISH_FLAGS                                                                            \
	(EMSTAR_MQTT_RETAIN | EMSTAR_MQTT_NO_ACK | EMSTAR_MQTT_NO_RESEND | EMSTAR_MQTT_NO_HOLD | \
	 EMSTAR_MQTT_INSIST | EMSTAR_MQTT_NEED_SUBSCRIBER)

static void report(struct emstar_mqtt *mqtt, uint32_t news, int error, const char *what,
		   const char *cause)
{
	char message[EMSTAR_LOG_MAX];
	struct emstar_report report = { news, error, mqtt->connector->settings.broker, message };

	if (!emstar_event_is_alive(mqtt->event))
		return;
	snprintf(message, sizeof(message), "%s the broker %s%s%s", what, report.name,
		 *cause ? ": " : "", cause);
	if (mqtt->opts.report)
		emstar_apply_verdict(mqtt->event,
				     mqtt->opts.report(mqtt->event, &report, mqtt->opts.data));
	else if (news != EMSTAR_LINK_UP)
		emstar_log(EMSTAR_LOG_WARNING, "%s", message);
}

/* Up to a quarter of the delay is jitter, so that clients do not all reconnect at once. */
static void retry_later(struct emstar_mqtt *mqtt)
{
	int64_t delay = mqtt->delay < mqtt->opts.max_delay ? mqtt->delay : mqtt->opts.max_delay;

	mqtt->delay = emstar_time_add(delay, delay);
	emstar_timer_reset(mqtt->retry, delay - delay / 1024 * (emstar_now() / 1000 % 256));
}

static void attempt_failed(struct emstar_mqtt *mqtt, int error, const char *cause)
{
	retry_later(mqtt);
	if (!strcmp(mqtt->refusal, cause))
		return;
	snprintf(mqtt->refusal, sizeof(mqtt->refusal), "%s", cause);
	report(mqtt, EMSTAR_LINK_REFUSED, error, "cannot connect to", cause);
}

/* shutdown() lets the broker see the end even if a forked child still has the socket open. */
static void close_client(struct emstar_mqtt *mqtt)
{
	mosquitto_destroy(mqtt->client);
	mqtt->client = NULL;
	if (mqtt->fd >= 0) {
		shutdown(mqtt->fd, SHUT_RDWR);
		close(mqtt->fd);
	}
}

/*
 * Handle libmosquitto's return code @rc, and clean up if the connection is lost. Returns whether
 * the event is alive and still connected.
 */
static bool check(struct emstar_mqtt *mqtt, int rc)
{
	const char *cause;

	if (!emstar_event_is_alive(mqtt->event))
		return false;
	if (!rc && mosquitto_socket(mqtt->client) >= 0)
		return true;
	if (rc == MOSQ_ERR_KEEPALIVE)
		cause = "it does not answer";
	else
		cause = rc ? mosquitto_strerror(rc) : mosquitto_reason_string(mqtt->reason);

	emstar_event_destroy(mqtt->socket);
	emstar_event_destroy(mqtt->tick);
	close_client(mqtt);
	if (emstar_now() - mqtt->since > STABLE_TIME)
		mqtt->delay = FIRST_DELAY;
	retry_later(mqtt);
	report(mqtt, EMSTAR_LINK_LOST, 0, "lost", cause);
	emstar_subscriptions_disconnected(mqtt);
	emstar_publish_queue_disconnected(mqtt);
	return false;
}

static void on_message(struct mosquitto *client, void *data,
		       const struct mosquitto_message *message,
		       const mosquitto_property *properties)
{
	struct emstar_mqtt *mqtt = data;

	mqtt->progress = true;
	mqtt->nr_packets += message->qos;
	emstar_subscriptions_deliver(mqtt, message, properties);
}

static void on_puback(struct mosquitto *client, void *data, int mid, int reason,
		      const mosquitto_property *properties)
{
	struct emstar_mqtt *mqtt = data;

	mqtt->progress = true;
	if (mqtt->is_writing)
		emstar_publish_queue_written(mqtt, mid);
	else
		emstar_publish_queue_acknowledge(mqtt, mid, reason);
}

static void on_suback(struct mosquitto *client, void *data, int mid, int count, const int *reasons)
{
	struct emstar_mqtt *mqtt = data;

	mqtt->progress = true;
	if (count)
		emstar_subscriptions_acknowledge(mqtt, mid, reasons[0]);
}

static void on_disconnect(struct mosquitto *client, void *data, int reason)
{
	((struct emstar_mqtt *)data)->reason = reason;
}

/*
 * libmosquitto stops reading whenever errno is EAGAIN, even if a user's handler set it and data is
 * left in the TLS buffer. So read again for as long as callbacks run.
 */
static bool receive(struct emstar_mqtt *mqtt)
{
	for (int i = 0; mqtt->has_more && i < READS_IN_A_ROUND; i++) {
		if (emstar_event_is_paused(mqtt->event))
			break;
		mqtt->progress = false;
		if (!check(mqtt, mosquitto_loop_read(mqtt->client, 1)))
			return false;
		mqtt->has_more = mqtt->progress;
	}
	if (mqtt->has_more)
		emstar_notify_raise(mqtt->io);
	return true;
}

/* In a forked child, even freeing the client would write to the parent's TLS session. */
static void disconnect(struct emstar_mqtt *mqtt)
{
	if (!mqtt->client)
		return;
	if (emstar_mqtt_is_inherited(mqtt)) {
		close(mosquitto_socket(mqtt->client));
		close(mqtt->fd);
		return;
	}
	mosquitto_disconnect_v5(mqtt->client, MQTT_RC_DISCONNECT_WITH_WILL_MSG, NULL);
	mosquitto_loop_write(mqtt->client, 1);
	close_client(mqtt);
}

static void set_tcp_option(struct emstar_mqtt *mqtt, int name, int value)
{
	setsockopt(mqtt->fd, IPPROTO_TCP, name, &value, sizeof(value));
}

/* libmosquitto writes each packet by itself, so without the cork each would be a segment. */
static int write_packets(struct emstar_mqtt *mqtt)
{
	bool corks = mqtt->nr_packets > 1;
	int rc;

	mqtt->nr_packets = 0;
	if (corks)
		set_tcp_option(mqtt, TCP_CORK, true);
	mqtt->is_writing = true;
	rc = mosquitto_loop_write(mqtt->client, 1);
	mqtt->is_writing = false;
	if (corks)
		set_tcp_option(mqtt, TCP_CORK, false);
	return rc;
}

/*
 * A broker that uses Nagle's algorithm holds its next packet until TCP acknowledges the last, which
 * Linux would delay by 40 ms. Asking after the write lets our own data carry the acknowledgement.
 */
static void do_io(struct emstar_mqtt *mqtt)
{
	bool reads = mqtt->has_more;

	if (!mqtt->client || !receive(mqtt) || !check(mqtt, emstar_subscriptions_send(mqtt)))
		return;
	emstar_publish_queue_send(mqtt);
	if (!check(mqtt, 0) || !check(mqtt, write_packets(mqtt)))
		return;
	if (reads)
		set_tcp_option(mqtt, TCP_QUICKACK, true);
	emstar_fd_set_events(mqtt->socket,
			     POLLIN | (mosquitto_want_write(mqtt->client) ? POLLOUT : 0));
}

static int on_io(struct emstar_event *io, void *data)
{
	struct emstar_mqtt *mqtt = data;

	mqtt->is_doing_io = true;
	do_io(mqtt);
	mqtt->is_doing_io = false;
	if (!emstar_event_is_alive(mqtt->event))
		disconnect(mqtt);
	return EMSTAR_RENEW;
}

static int on_socket(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct emstar_mqtt *mqtt = data;

	mqtt->has_more |= revents != POLLOUT;
	emstar_notify_raise(mqtt->io);
	return EMSTAR_RENEW;
}

static int on_tick(struct emstar_event *timer, void *data)
{
	struct emstar_mqtt *mqtt = data;

	if (check(mqtt, mosquitto_loop_misc(mqtt->client)))
		emstar_notify_raise(mqtt->io);
	return EMSTAR_RENEW;
}

static int adopt_client(struct emstar_mqtt *mqtt, const struct emstar_mqtt_attempt_result *result)
{
	struct emstar_loop *loop = emstar_event_get_loop(mqtt->event);
	struct mosquitto *client = result->client;
	int err;

	mosquitto_user_data_set(client, mqtt);
	mosquitto_message_v5_callback_set(client, on_message);
	mosquitto_publish_v5_callback_set(client, on_puback);
	mosquitto_subscribe_callback_set(client, on_suback);
	mosquitto_disconnect_callback_set(client, on_disconnect);
	mqtt->client = client;
	mqtt->features = result->features;
	mqtt->since = emstar_now();
	mqtt->fd = fcntl(mosquitto_socket(client), F_DUPFD_CLOEXEC, 0);
	if (mqtt->fd < 0)
		return -errno;

	err = emstar_timer_add(loop,
			       EMSTAR_OPTS(timer, .event.parent = mqtt->event,
					   .interval = EMSTAR_SEC(result->features.keepalive) / 4,
					   .handler = on_tick, .data = mqtt),
			       &mqtt->tick);
	if (err)
		return err;
	return emstar_fd_add(loop,
			     EMSTAR_OPTS(fd, .event.parent = mqtt->event, .fd = mqtt->fd,
					 .events = POLLIN, .handler = on_socket, .data = mqtt),
			     &mqtt->socket);
}

static int on_attempt_over(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct emstar_mqtt_attempt_result result;
	struct emstar_mqtt *mqtt = data;
	int err;

	if (!emstar_mqtt_connector_collect(mqtt->connector, &result))
		return EMSTAR_RENEW;
	emstar_timer_reset(mqtt->retry, EMSTAR_FOREVER);
	if (result.error) {
		attempt_failed(mqtt, result.error, result.cause);
		return EMSTAR_RENEW;
	}
	err = adopt_client(mqtt, &result);
	if (err) {
		emstar_event_destroy(mqtt->tick);
		close_client(mqtt);
		attempt_failed(mqtt, err, strerror(-err));
		return EMSTAR_RENEW;
	}
	*mqtt->refusal = '\0';
	emstar_notify_raise(mqtt->io);
	report(mqtt, EMSTAR_LINK_UP, 0, "connected to", "");
	return EMSTAR_RENEW;
}

/* Starts an attempt to connect. While one is under way, the same timer is its deadline. */
static int on_retry(struct emstar_event *timer, void *data)
{
	struct emstar_mqtt *mqtt = data;
	int err;

	if (mqtt->connector->attempt) {
		emstar_mqtt_connector_abandon(mqtt->connector);
		attempt_failed(mqtt, -ETIMEDOUT, "it does not answer");
		return EMSTAR_RENEW;
	}
	err = emstar_mqtt_connector_start(mqtt->connector);
	if (err)
		attempt_failed(mqtt, err, "no thread can be made");
	else
		emstar_timer_reset(timer, mqtt->opts.keepalive);
	return EMSTAR_RENEW;
}

static int mqtt_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	struct emstar_mqtt *mqtt = state;
	int err;

	mqtt->event = event;
	mqtt->opts = *(const struct emstar_mqtt_opts *)arg;
	mqtt->pid = getpid();
	mqtt->delay = FIRST_DELAY;
	mqtt->features.limits = (struct emstar_mqtt_limits){ EMSTAR_MQTT_MAX_PACKET, USUAL_WINDOW };
	emstar_publish_queue_init(&mqtt->queue);
	emstar_list_init(&mqtt->subscriptions);

	err = emstar_mqtt_connector_new(&mqtt->opts, &mqtt->connector);
	if (!err)
		err = emstar_fd_add(loop,
				    EMSTAR_OPTS(fd, .event.parent = event,
						.fd = mqtt->connector->fd, .events = POLLIN,
						.handler = on_attempt_over, .data = mqtt),
				    NULL);
	if (!err)
		err = emstar_notify_add(loop,
					EMSTAR_OPTS(notify, .event.parent = event, .handler = on_io,
						    .data = mqtt),
					&mqtt->io);
	if (err)
		return err;
	return emstar_timer_add(
		loop, EMSTAR_OPTS(timer, .event.parent = event, .handler = on_retry, .data = mqtt),
		&mqtt->retry);
}

static void mqtt_destroy(struct emstar_event *event, void *state)
{
	struct emstar_mqtt *mqtt = state;

	emstar_subscriptions_close(mqtt);
	emstar_publish_queue_close(mqtt);
	if (!mqtt->is_doing_io)
		disconnect(mqtt);
	if (mqtt->connector && !emstar_mqtt_is_inherited(mqtt))
		emstar_mqtt_connector_abandon(mqtt->connector);
}

static void mqtt_release(void *state)
{
	struct emstar_mqtt *mqtt = state;

	if (mqtt->connector && !emstar_mqtt_is_inherited(mqtt))
		emstar_mqtt_connector_put(mqtt->connector);
}

static const struct emstar_event_kind mqtt_kind = {
	.size = sizeof(mqtt_kind),
	.name = "mqtt",
	.state_size = sizeof(struct emstar_mqtt),
	.init = mqtt_init,
	.destroy = mqtt_destroy,
	.release = mqtt_release,
};

int emstar_mqtt_add(struct emstar_loop *loop, const struct emstar_mqtt_opts *given,
		    struct emstar_event **ref)
{
	struct emstar_mqtt_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (opts.flags & ~(EMSTAR_MQTT_TLS | EMSTAR_MQTT_RETAIN_WILL) || opts.max_delay < 0 ||
	    opts.max_size > MAX_SIZE)
		return -EINVAL;
	opts.keepalive = opts.keepalive ?: EMSTAR_SEC(15);
	opts.max_delay = opts.max_delay ?: EMSTAR_SEC(10);
	opts.max_size = opts.max_size ?: 1 << 20;
	opts.capacity = opts.capacity ?: 4096;
	opts.max_bytes = opts.max_bytes ?: 16 * opts.max_size;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts.event, .kind = &mqtt_kind,
						.arg = &opts, .data = opts.data),
				    ref);
}

int emstar_mqtt_get(const struct emstar_event *event, struct emstar_mqtt **mqtt)
{
	*mqtt = emstar_composite_get_state(event, &mqtt_kind);
	if (*mqtt)
		return 0;
	return emstar_kind_mismatch(event);
}

bool emstar_mqtt_is_connected(const struct emstar_event *event)
{
	struct emstar_mqtt *mqtt;

	return !emstar_mqtt_get(event, &mqtt) && mqtt->client;
}

int emstar_mqtt_publish(struct emstar_event *event, const struct emstar_mqtt_publish_opts *given)
{
	struct emstar_mqtt_publish_opts opts;
	struct emstar_mqtt *mqtt;
	int err = emstar_mqtt_get(event, &mqtt) ?: emstar_opts_read(&opts, given);

	if (err || opts.flags & ~PUBLISH_FLAGS)
		return err ?: -EINVAL;
	return emstar_publish_queue_add(mqtt, &opts, NULL);
}

uint64_t emstar_mqtt_get_dropped(const struct emstar_event *event)
{
	struct emstar_mqtt *mqtt;

	return emstar_mqtt_get(event, &mqtt) ? 0 : mqtt->queue.dropped;
}

const struct emstar_mqtt_limits *emstar_mqtt_get_limits(const struct emstar_event *event)
{
	struct emstar_mqtt *mqtt;

	return emstar_mqtt_get(event, &mqtt) ? NULL : &mqtt->features.limits;
}

/* Add a composite event that uses the connection @mqtt, which is also its default parent. */
int emstar_mqtt_composite_add(struct emstar_loop *loop, struct emstar_event *mqtt,
			      const struct emstar_composite_opts *given, struct emstar_event **ref)
{
	struct emstar_composite_opts opts = *given;
	struct emstar_mqtt *state;
	int err = emstar_mqtt_get(mqtt, &state);

	if (err || emstar_event_get_loop(mqtt) != loop)
		return err ?: -EINVAL;
	opts.event.parent = opts.event.parent ?: mqtt;
	return emstar_composite_add(loop, &opts, ref);
}
