// SPDX-License-Identifier: MIT
/* The serving side of calls over MQTT: it checks requests, runs the handler and sends replies. */
#include <errno.h>
#include <string.h>

#include <emstar/log.h>

#include "base/opts.h"
#include "mqtt/core.h"
#include "mqtt/duplicate_filter.h"
#include "mqtt/wire.h"

#define MAX_REPLY_WAIT EMSTAR_SEC(60)
#define ANSWERED (EMSTAR_RESULT_DELIVERED | EMSTAR_RESULT_ANSWERED)

struct service {
	struct emstar_event *event;
	struct emstar_mqtt_service_opts opts;
	struct emstar_mqtt *mqtt; /* we hold a reference to its event */
	struct emstar_labels *unanswered; /* of struct emstar_duplicate_entry */
	struct emstar_duplicate_filter duplicates;
	struct emstar_buf *reply;
};

/* Even a late reply is given a second to be sent, since the caller's deadline may be later. */
static void send_reply(struct service *service, const struct emstar_duplicate_entry *entry,
		       const struct emstar_result *result, const char *const *properties)
{
	int64_t now = emstar_now(), left = entry->deadline - now;
	struct emstar_mqtt_result_properties encoded;
	int err;

	if (!*entry->response_topic)
		return;
	left = left < MAX_REPLY_WAIT ? left : MAX_REPLY_WAIT;
	left = left > EMSTAR_SEC(1) ? left : EMSTAR_SEC(1);
	emstar_mqtt_result_write(&encoded, result, properties);
	err = emstar_publish_queue_add(
		service->mqtt,
		EMSTAR_OPTS(mqtt_publish, .topic = entry->response_topic, .data = result->data,
			    .len = result->len, .correlation = entry->correlation,
			    .correlation_len = entry->correlation_len,
			    .properties = encoded.properties, .deadline = now + left,
			    .flags = EMSTAR_MQTT_INSIST | EMSTAR_OUTGOING_LOCAL_DEADLINE |
				     EMSTAR_OUTGOING_REPLY),
		NULL);
	if (err && err != -ENOENT && err != -ECHILD)
		emstar_log(EMSTAR_LOG_WARNING, "cannot reply on %s: %s", entry->response_topic,
			   strerror(-err));
}

static void answer(struct service *service, struct emstar_duplicate_entry *entry,
		   struct emstar_result result, const char *const *properties)
{
	if (!result.error || result.flags & EMSTAR_RESULT_ANSWERED)
		result.flags = ANSWERED;
	if (result.len > service->mqtt->opts.max_size) {
		result.error = result.error ?: -EMSGSIZE;
		result.len = 0;
	}
	send_reply(service, entry, &result, properties);
	emstar_duplicate_filter_answer(&service->duplicates, entry, &result);
}

/*
 * Our own topics are refused, except those for replies. Otherwise any caller could make us publish
 * a status or a request with our access rights.
 */
static bool may_reply_on(const char *topic)
{
	if (!emstar_mqtt_is_topic(topic))
		return false;
	return strncmp(topic, "emstar", 6) ||
	       !strncmp(topic, EMSTAR_MQTT_REPLY_PREFIX, strlen(EMSTAR_MQTT_REPLY_PREFIX));
}

static const char *find_flaw(const struct emstar_mqtt_msg *msg)
{
	if (msg->flags & EMSTAR_MQTT_RETAIN)
		return "it is retained";
	if (msg->response_topic && !may_reply_on(msg->response_topic))
		return "its response topic is not allowed";
	return NULL;
}

static void run(struct service *service, const struct emstar_mqtt_msg *msg,
		struct emstar_label label)
{
	struct emstar_buf *reply = service->reply;
	int verdict, err;

	emstar_buf_reset(reply);
	verdict = service->opts.handler(service->event, msg, label, reply, service->opts.data);
	if (verdict == EMSTAR_DEFER)
		return;
	err = emstar_buf_error(reply);
	emstar_mqtt_reply(service->event, label, verdict < 0 ? verdict : err,
			  emstar_buf_data(reply), err ? 0 : emstar_buf_len(reply));
	if (verdict > 0)
		emstar_apply_verdict(service->event, verdict);
}

static int admit(struct service *service, struct emstar_duplicate_entry *entry,
		 struct emstar_label *label)
{
	if (entry->deadline <= emstar_now())
		return -ETIME;
	if (emstar_labels_count(service->unanswered) >= service->opts.capacity)
		return -EAGAIN;
	return emstar_labels_add(service->unanswered, entry, label);
}

static void handle_request(struct service *service, const struct emstar_mqtt_msg *msg)
{
	const char *flaw = find_flaw(msg);
	struct emstar_duplicate_entry *entry = NULL;
	struct emstar_label label;
	int err = flaw ? -EBADMSG : emstar_duplicate_filter_add(&service->duplicates, msg, &entry);

	if (err == -EEXIST) {
		if (entry->is_answered)
			send_reply(service, entry, &entry->result, NULL);
		return;
	}
	if (err) {
		emstar_log(EMSTAR_LOG_WARNING, "dropped a request on %s: %s", msg->topic,
			   flaw ?: strerror(-err));
		return;
	}
	err = admit(service, entry, &label);
	if (err && !msg->response_topic)
		emstar_log(EMSTAR_LOG_WARNING, "dropped a request on %s: %s", msg->topic,
			   strerror(-err));
	if (err)
		answer(service, entry, (struct emstar_result){ .error = err }, NULL);
	else
		run(service, msg, label);
}

static int on_message(struct emstar_event *subscription, const struct emstar_mqtt_msg *msg,
		      void *data)
{
	struct service *service = data;
	struct emstar_event *event = service->event;

	emstar_composite_hold(event);
	handle_request(service, msg);
	emstar_composite_drop(event);
	return EMSTAR_RENEW;
}

static int on_report(struct emstar_event *subscription, const struct emstar_report *report,
		     void *data)
{
	struct service *service = data;
	struct emstar_event *event = service->event;

	emstar_composite_hold(event);
	emstar_apply_verdict(event, service->opts.report(event, report, service->opts.data));
	emstar_composite_drop(event);
	return EMSTAR_RENEW;
}

static int service_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_mqtt_service_opts *opts = arg;
	struct service *service = state;
	struct emstar_mqtt *mqtt;
	int err = emstar_mqtt_get(opts->mqtt, &mqtt);

	emstar_duplicate_filter_init(&service->duplicates);
	if (err)
		return err;
	emstar_composite_hold(opts->mqtt);
	service->event = event;
	service->opts = *opts;
	service->opts.capacity = opts->capacity ?: 4096;
	service->mqtt = mqtt;
	err = emstar_labels_new(&service->unanswered) ?:
		      emstar_buf_new(mqtt->opts.max_size, &service->reply);
	if (err)
		return err;
	return emstar_mqtt_subscription_add(
		emstar_event_get_loop(event),
		EMSTAR_OPTS(mqtt_subscription, .event.parent = event, .mqtt = opts->mqtt,
			    .filter = opts->filter, .handler = on_message,
			    .report = opts->report ? on_report : NULL, .data = service,
			    .flags = EMSTAR_MQTT_AT_MOST_ONCE),
		NULL);
}

static void service_destroy(struct emstar_event *event, void *state)
{
	struct emstar_label label = EMSTAR_LABEL_NIL;
	struct service *service = state;

	while (emstar_labels_next(service->unanswered, &label))
		answer(service, emstar_labels_retire(service->unanswered, label),
		       (struct emstar_result){ -ECONNRESET, EMSTAR_RESULT_DELIVERED }, NULL);
	emstar_duplicate_filter_clear(&service->duplicates);
}

static void service_release(void *state)
{
	struct service *service = state;

	emstar_labels_free(service->unanswered);
	emstar_buf_free(service->reply);
	emstar_composite_drop(service->opts.mqtt);
}

static const struct emstar_event_kind service_kind = {
	.size = sizeof(service_kind),
	.name = "mqtt service",
	.state_size = sizeof(struct service),
	.init = service_init,
	.destroy = service_destroy,
	.release = service_release,
};

int emstar_mqtt_service_add(struct emstar_loop *loop, const struct emstar_mqtt_service_opts *given,
			    struct emstar_event **ref)
{
	struct emstar_mqtt_service_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err || !opts.handler)
		return err ?: -EINVAL;
	return emstar_mqtt_composite_add(loop, opts.mqtt,
					 EMSTAR_OPTS(composite, .event = opts.event,
						     .kind = &service_kind, .arg = &opts,
						     .data = opts.data),
					 ref);
}

int emstar_mqtt_relay_with(struct emstar_event *event, struct emstar_label label,
			   const struct emstar_result *result, const char *const *properties)
{
	struct service *service = emstar_composite_get_state(event, &service_kind);
	struct emstar_duplicate_entry *entry;
	size_t count = 0;

	if (!service)
		return emstar_kind_mismatch(event);
	while (properties && properties[count])
		count++;
	if (count / 2 > EMSTAR_MQTT_MAX_OWN_PROPERTIES)
		return -E2BIG;
	if (count % 2 || result->error > 0 || (result->len && !result->data) ||
	    result->flags & EMSTAR_RESULT_PROGRESS)
		return -EINVAL;
	entry = emstar_labels_retire(service->unanswered, label);
	if (!entry)
		return -ESTALE;
	answer(service, entry, *result, properties);
	return 0;
}

int emstar_mqtt_relay(struct emstar_event *service, struct emstar_label label,
		      const struct emstar_result *result)
{
	return emstar_mqtt_relay_with(service, label, result, NULL);
}

int emstar_mqtt_reply(struct emstar_event *service, struct emstar_label label, int error,
		      const void *reply, size_t len)
{
	return emstar_mqtt_relay(service, label,
				 &(struct emstar_result){ error, ANSWERED, reply, len });
}
