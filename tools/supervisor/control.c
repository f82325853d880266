// SPDX-License-Identifier: MIT
/* The device run/control. Its commands start, stop and restart modules, and reload the file. */

#include <errno.h>
#include <stdio.h>

#include "waiter.h"

static int command(struct supervisor *supervisor, const struct emstar_args *args,
		   struct emstar_buf *reply, void (*action)(struct unit *unit),
		   outcome_fn get_outcome)
{
	const char *name = emstar_args_get(args, "name")->text;
	struct unit *unit = find_unit(supervisor, name);
	struct waiter waiter = waiter_new(supervisor, get_outcome);

	if (!unit)
		return fail_unknown(reply, name);
	if (supervisor->stopping)
		return fail_stopping(reply);
	snprintf(waiter.name, sizeof(waiter.name), "%s", name);
	action(unit);
	apply_changes(supervisor->changed, supervisor);
	return waiter_start(supervisor, args, reply, waiter);
}

static void stop(struct unit *unit)
{
	unit->manually_stopped = true;
	unit->supervisor->blocking_events++;
	unit_reset(unit);
	order_changed(unit);
}

static void restart(struct unit *unit)
{
	unit->restart_requested = unit_is_running(unit);
	needs_start(unit);
}

static int on_start(struct emstar_event *event, const struct emstar_args *args,
		    struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, needs_start, start_outcome);
}

static int on_stop(struct emstar_event *event, const struct emstar_args *args,
		   struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, stop, stop_outcome);
}

static int on_restart(struct emstar_event *event, const struct emstar_args *args,
		      struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, restart, start_outcome);
}

static int on_reload(struct emstar_event *event, const struct emstar_args *args,
		     struct emstar_buf *reply, void *data)
{
	struct supervisor *supervisor = data;
	struct waiter waiter = waiter_new(supervisor, reload_outcome);
	char error[SYSTEM_ERROR_MAX];

	if (supervisor->stopping)
		return fail_stopping(reply);
	if (reload_begin(supervisor, error))
		return waiter_start(supervisor, args, reply, waiter);
	emstar_buf_printf(reply, "%s\n", error);
	return -EINVAL;
}

#define WAIT_PARAM                                                              \
	{                                                                       \
		.name = "wait", .type = EMSTAR_PARAM_BOOLEAN, .initial = "yes", \
		.help = "for the outcome"                                       \
	}

static const struct emstar_param module_params[] = {
	{
		.name = "name",
		.type = EMSTAR_PARAM_STRING,
		.flags = EMSTAR_PARAM_REQUIRED | EMSTAR_PARAM_POSITIONAL,
		.help = "a module",
	},
	WAIT_PARAM,
	{},
};

static const struct emstar_param reload_params[] = { WAIT_PARAM, {} };

static const struct emstar_command commands[] = {
	{ "start", on_start, "start a module, and what it needs", module_params },
	{ "stop", on_stop, "stop a module, and keep it stopped", module_params },
	{ "restart", on_restart, "stop a module, and start it again", module_params },
	{ "reload", on_reload, "read the system file again", reload_params },
	{},
};

/* The device has no timeout, because the modules' own timeouts end every wait. */
void control_add(struct supervisor *supervisor)
{
	emstar_command_add(supervisor->loop,
			   EMSTAR_OPTS(command, .name = "run/control", .commands = commands,
				       .notice = waiters_on_notice, .data = supervisor,
				       .timeout = EMSTAR_FOREVER, .mode = 0660),
			   &supervisor->control);
}

void control_remove(struct supervisor *supervisor)
{
	emstar_event_destroy(supervisor->control);
	waiters_free(supervisor);
}
