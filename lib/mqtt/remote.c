// SPDX-License-Identifier: MIT
/* The task board's adapter: a service for the controller's requests, and a caller for messages. */
#include <errno.h>
#include <string.h>

#include <emstar/remote.h>

#include "base/opts.h"
#include "mqtt/core.h"
#include "mqtt/wire.h"

struct adapter {
	struct emstar_event *event, *remote, *service, *caller;
	struct emstar_buf *controller; /* the controller's topic */
	struct emstar_buf *scratch;
	emstar_report_fn report;
	void *data;
};

static int send_message(struct emstar_event *remote, const struct emstar_remote_msg *msg,
			struct emstar_cont cont, struct emstar_label *you, void *data)
{
	struct adapter *adapter = data;
	const char *topic = emstar_buf_data(adapter->controller);
	int64_t timeout = msg->deadline;

	if (timeout != EMSTAR_FOREVER)
		timeout -= emstar_now();
	if (timeout <= 0)
		return -ETIMEDOUT;
	if (msg->flags & EMSTAR_REMOTE_ONE_WAY)
		return emstar_mqtt_tell(adapter->caller, topic, msg->data, msg->len, timeout, cont,
					you);
	return emstar_mqtt_call(adapter->caller, topic, msg->data, msg->len, timeout, cont, you);
}

static void cancel_message(struct emstar_event *remote, struct emstar_label you, void *data)
{
	emstar_mqtt_cancel(((struct adapter *)data)->caller, you);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	emstar_mqtt_relay(((struct adapter *)data)->service, me, result);
}

static int start_task(struct adapter *adapter, const struct emstar_mqtt_msg *msg,
		      struct emstar_label label)
{
	const char *level = strrchr(msg->topic, '/');
	struct emstar_buf *name = adapter->scratch;

	emstar_buf_reset(name);
	if (!level || emstar_mqtt_unescape(name, level + 1, strlen(level + 1)) ||
	    strlen(emstar_buf_data(name)) != emstar_buf_len(name))
		return -ENOSYS;
	return emstar_remote_start(adapter->remote,
				   EMSTAR_OPTS(remote_start, .name = emstar_buf_data(name),
					       .request = msg->data, .len = msg->len,
					       .deadline = msg->deadline,
					       .cont = { on_result, label, adapter }),
				   NULL);
}

static int on_request(struct emstar_event *service, const struct emstar_mqtt_msg *msg,
		      struct emstar_label label, struct emstar_buf *reply, void *data)
{
	int err = start_task(data, msg, label);

	if (err)
		emstar_mqtt_relay(service, label, &(struct emstar_result){ .error = err });
	return EMSTAR_DEFER;
}

/* During a report the service holds its own event but not the adapter's, so hold that here. */
static int on_report(struct emstar_event *service, const struct emstar_report *report, void *data)
{
	struct adapter *adapter = data;
	struct emstar_event *event = adapter->event;

	emstar_composite_hold(event);
	emstar_apply_verdict(event, adapter->report(event, report, adapter->data));
	emstar_composite_drop(event);
	return EMSTAR_RENEW;
}

static int make_topic(struct emstar_buf **topic, const char *before, const char *pool,
		      const char *after)
{
	int err = emstar_buf_new(0, topic);

	if (err)
		return err;
	emstar_buf_puts(*topic, before);
	emstar_mqtt_escape(*topic, pool, strlen(pool));
	return emstar_buf_puts(*topic, after);
}

static int adapter_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	const struct emstar_mqtt_remote_opts *opts = arg;
	size_t capacity = opts->capacity ?: 4096;
	struct adapter *adapter = state;
	int err;

	*adapter = (struct adapter){ .event = event, .report = opts->report, .data = opts->data };
	err = make_topic(&adapter->controller, "emstar-controller/", opts->pool, "") ?:
		      make_topic(&adapter->scratch, "$share/emstar/emstar-task/", opts->pool, "/+");
	if (!err)
		err = emstar_remote_add(loop,
					EMSTAR_OPTS(remote, .event.parent = event,
						    .board = opts->board, .send = send_message,
						    .cancel = cancel_message, .data = adapter,
						    .capacity = capacity),
					&adapter->remote);
	/*
	 * The caller needs no limit: the remote has one, and a cancelled call may still count until
	 * the next round.
	 */
	if (!err)
		err = emstar_mqtt_caller_add(loop,
					     EMSTAR_OPTS(mqtt_caller, .event.parent = event,
							 .mqtt = opts->mqtt, .capacity = SIZE_MAX),
					     &adapter->caller);
	if (err)
		return err;
	return emstar_mqtt_service_add(
		loop,
		EMSTAR_OPTS(mqtt_service, .event.parent = event, .mqtt = opts->mqtt,
			    .filter = emstar_buf_data(adapter->scratch), .handler = on_request,
			    .report = opts->report ? on_report : NULL, .data = adapter,
			    .capacity = capacity),
		&adapter->service);
}

/* Destroy the remote first, while the service can still pass on its last results. */
static void adapter_stop(struct emstar_event *event, void *state)
{
	emstar_event_destroy(((struct adapter *)state)->remote);
}

static void adapter_release(void *state)
{
	struct adapter *adapter = state;

	emstar_buf_free(adapter->controller);
	emstar_buf_free(adapter->scratch);
}

static const struct emstar_event_kind adapter_kind = {
	.size = sizeof(adapter_kind),
	.name = "mqtt remote",
	.state_size = sizeof(struct adapter),
	.init = adapter_init,
	.stop = adapter_stop,
	.release = adapter_release,
};

int emstar_mqtt_remote_add(struct emstar_loop *loop, const struct emstar_mqtt_remote_opts *given,
			   struct emstar_event **ref)
{
	struct emstar_mqtt_remote_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err || !opts.pool || !*opts.pool)
		return err ?: -EINVAL;
	return emstar_mqtt_composite_add(loop, opts.mqtt,
					 EMSTAR_OPTS(composite, .event = opts.event,
						     .kind = &adapter_kind, .arg = &opts,
						     .data = opts.data),
					 ref);
}
