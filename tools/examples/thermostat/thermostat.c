// SPDX-License-Identifier: MIT
/*
 * A module that watches thermo/temp, takes a target temperature through thermostat/set, and shows
 * what the heater should do in thermostat/heater.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/emstar.h>

#define USAGE "Send a target temperature, from 5 to 30."

struct thermostat {
	struct emstar_event *watch, *status;
	double target;
};

static void print(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	struct thermostat *t = data;
	const struct emstar_value *value = emstar_watch_get_value(t->watch);
	double celsius = value ? strtod(value->data, NULL) : 0;

	if (value)
		emstar_buf_printf(buf, "%s: the room is at %.2f, the target is %g\n",
				  celsius < t->target ? "on" : "off", celsius, t->target);
	else
		emstar_buf_printf(buf, "off: no temperature, the target is %g\n", t->target);
}

static int on_value(struct emstar_event *watch, const struct emstar_value *value, void *data)
{
	struct thermostat *t = data;

	emstar_status_notify(t->status);
	return EMSTAR_RENEW;
}

/* The thermometer has come, gone or fallen silent. The watch reconnects by itself. */
static int on_report(struct emstar_event *watch, const struct emstar_report *report, void *data)
{
	struct thermostat *t = data;

	emstar_log(EMSTAR_LOG_NOTICE, "%s", report->message);
	emstar_status_notify(t->status);
	return EMSTAR_RENEW;
}

static int on_request(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *data)
{
	struct thermostat *t = data;
	char *end;
	double target = strtod(msg->data, &end);

	if (end == msg->data || end[strspn(end, " \t\r\n")])
		return -EINVAL;
	if (!(target >= 5 && target <= 30))
		return -ERANGE;
	emstar_buf_printf(reply, "the target was %g and is now %g\n", t->target, target);
	t->target = target;
	emstar_status_notify(t->status);
	return EMSTAR_RENEW;
}

int main(void)
{
	struct thermostat t = { .target = 18 };
	struct emstar_loop *loop;

	if (emstar_loop_new(NULL, &loop) ||
	    emstar_watch_add(loop,
			     EMSTAR_OPTS(watch, .name = "thermo/temp", .handler = on_value,
					 .report = on_report, .data = &t, .max_age = EMSTAR_SEC(5)),
			     &t.watch) ||
	    emstar_status_add(loop,
			      EMSTAR_OPTS(status, .name = "thermostat/heater", .print = print,
					  .data = &t),
			      &t.status) ||
	    emstar_request_add(loop,
			       EMSTAR_OPTS(request, .name = "thermostat/set", .usage = USAGE,
					   .handler = on_request, .data = &t,
					   .flags = EMSTAR_DEV_LINES),
			       NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}
