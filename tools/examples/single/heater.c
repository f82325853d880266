// SPDX-License-Identifier: MIT
/*
 * A module with a saved option, heater/target; commands, in heater/control; and a log, heater/log,
 * whose level is heater/log-level.
 */
#include <errno.h>

#include <emstar/emstar.h>

struct heater {
	struct emstar_event *target, *boost;
};

static int on_target(struct emstar_event *option, const struct emstar_scalar *value, void *data)
{
	struct heater *h = data;

	if (h->boost)
		return -EBUSY;
	emstar_log(EMSTAR_LOG_INFO, "heating to %s", value->text);
	return EMSTAR_RENEW;
}

static int end_boost(struct emstar_event *timer, void *data)
{
	struct heater *h = data;

	emstar_log(EMSTAR_LOG_INFO, "back to %s", emstar_option_get_value(h->target)->text);
	return EMSTAR_DONE;
}

static int boost(struct emstar_event *event, const struct emstar_args *args,
		 struct emstar_buf *reply, void *data)
{
	const struct emstar_scalar *minutes = emstar_args_get(args, "minutes");
	struct heater *h = data;
	int err;

	emstar_event_destroy(h->boost);
	err = emstar_timer_add(emstar_event_get_loop(event),
			       EMSTAR_OPTS(timer, .interval = EMSTAR_SEC(60) * minutes->integer,
					   .handler = end_boost, .data = h),
			       &h->boost);
	if (err)
		return err;
	emstar_log(EMSTAR_LOG_NOTICE, "boost: %s", emstar_args_get(args, "reason")->text);
	emstar_buf_printf(reply, "full power for %s min\n", minutes->text);
	return EMSTAR_RENEW;
}

static int quit(struct emstar_event *event, const struct emstar_args *args,
		struct emstar_buf *reply, void *data)
{
	emstar_loop_quit(emstar_event_get_loop(event), 0);
	return EMSTAR_RENEW;
}

static const struct emstar_param boost_params[] = {
	{ "minutes", EMSTAR_PARAM_INTEGER, .initial = "10", .min = "1", .max = "60" },
	{ "reason", EMSTAR_PARAM_STRING, .initial = "none given", .help = "for the log" },
	{ 0 },
};

static const struct emstar_command commands[] = {
	{ "boost", boost, .help = "Heat at full power for a while.", .params = boost_params },
	{ "quit", quit, .help = "End the module." },
	{ 0 },
};

int main(void)
{
	const struct emstar_param celsius = {
		.type = EMSTAR_PARAM_REAL, .initial = "18", .min = "5", .max = "30"
	};
	struct heater h = { 0 };
	struct emstar_loop *loop;
	int status;

	if (emstar_loop_new(NULL, &loop) ||
	    emstar_logger_add(loop, EMSTAR_OPTS(logger, .name = "heater/log"), NULL) ||
	    emstar_option_add(loop,
			      EMSTAR_OPTS(option, .name = "heater/target", .param = celsius,
					  .change = on_target, .data = &h,
					  .flags = EMSTAR_OPTION_SAVED),
			      &h.target) ||
	    emstar_command_add(loop,
			       EMSTAR_OPTS(command, .name = "heater/control", .commands = commands,
					   .data = &h),
			       NULL))
		return 1;
	emstar_module_ready(loop);
	status = emstar_loop_run(loop);
	emstar_loop_free(loop);
	return status;
}
