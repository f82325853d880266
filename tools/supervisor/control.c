// SPDX-License-Identifier: MIT
/* The device run/control. Each command is answered when its outcome is known. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <emstar/command.h>
#include <emstar/status.h>

#include "cli/proc.h"
#include "supervisor.h"

/* What an outcome_fn returns while the outcome is not yet known */
#define PENDING 1

/* Returns 0, PENDING, or a negative errno with the cause in @reply. */
typedef int (*outcome_fn)(struct supervisor *supervisor, struct waiter *waiter,
			  struct emstar_buf *reply);

/**
 * struct waiter - a command whose caller is waiting for the outcome
 * @next: the next in the supervisor's list
 * @label: identifies the request to answer
 * @get_outcome: finds the outcome
 * @since: when the command was given
 * @blocking_events: the supervisor's count when the unit's needs were last searched for a blocker
 * @name: the module, or empty for a reload
 * @caller: the module that gave the command, or empty
 *
 * Units are held by name, because a reload may free them.
 */
struct waiter {
	struct waiter *next;
	struct emstar_label label;
	outcome_fn get_outcome;
	int64_t since;
	uint64_t blocking_events;
	char name[SYSTEM_NAME_MAX + 1];
	char caller[SYSTEM_NAME_MAX + 1];
};

static int fail_stopping(struct emstar_buf *reply)
{
	emstar_buf_puts(reply, "the system is stopping\n");
	return -ESHUTDOWN;
}

static int fail_unknown(struct emstar_buf *reply, const char *name)
{
	emstar_buf_printf(reply, "no module '%s'\n", name);
	return -ENOENT;
}

static bool is_blocker(const struct unit *unit, const void *data)
{
	const struct waiter *waiter = data;

	return unit->manually_stopped || unit->state == UNIT_FAILED ||
	       unit->failed_at >= waiter->since;
}

static int fail_blocked(struct emstar_buf *reply, const struct unit *unit,
			const struct unit *blocker)
{
	const char *name = blocker->module->name;

	if (blocker != unit)
		emstar_buf_printf(reply, "%s is waiting for %s\n", unit->module->name, name);
	if (blocker->manually_stopped) {
		emstar_buf_printf(reply, "%s: another command has stopped it\n", name);
		return -ECANCELED;
	}
	emstar_buf_printf(reply, "%s: %s\n", name, blocker->cause);
	if (blocker->state != UNIT_FAILED)
		emstar_buf_printf(reply, "%s will be started again\n", name);
	return -EIO;
}

static int start_outcome(struct supervisor *supervisor, struct waiter *waiter,
			 struct emstar_buf *reply)
{
	struct unit *unit = find_unit(supervisor, waiter->name), *blocker;

	if (!unit)
		return fail_unknown(reply, waiter->name);
	if (unit_is_up(unit) || (!unit_must_stop(unit) && unit->attempt.ready_at > waiter->since))
		return 0;
	if (supervisor->stopping)
		return fail_stopping(reply);
	if (waiter->blocking_events == supervisor->blocking_events)
		return PENDING;
	waiter->blocking_events = supervisor->blocking_events;
	blocker = needs_find_awaited(unit, is_blocker, waiter);
	return blocker ? fail_blocked(reply, unit, blocker) : PENDING;
}

static int stop_outcome(struct supervisor *supervisor, struct waiter *waiter,
			struct emstar_buf *reply)
{
	const struct unit *unit = find_unit(supervisor, waiter->name);

	if (!unit || !unit_is_running(unit))
		return 0;
	if (unit->manually_stopped)
		return PENDING;
	emstar_buf_printf(reply, "%s: another command has started it\n", waiter->name);
	return -ECANCELED;
}

static int reload_outcome(struct supervisor *supervisor, struct waiter *waiter,
			  struct emstar_buf *reply)
{
	if (supervisor->reloaded_at >= waiter->since)
		return 0;
	if (supervisor->stopping)
		return fail_stopping(reply);
	return supervisor->next ? PENDING : -ENOMEM;
}

/*
 * Cancels the wait if the caller is a module that has to stop. A module that is blocked on the
 * answer may not handle SIGTERM, and the outcome may depend on its exit.
 */
static int waiter_outcome(struct supervisor *supervisor, struct waiter *waiter,
			  struct emstar_buf *reply)
{
	const struct unit *caller = find_unit(supervisor, waiter->caller);
	int outcome = waiter->get_outcome(supervisor, waiter, reply);

	if (outcome != PENDING || !caller || !unit_must_stop(caller))
		return outcome;
	emstar_buf_printf(reply, "the command goes on, but its caller %s is being stopped\n",
			  waiter->caller);
	return -ECANCELED;
}

void control_answer(struct supervisor *supervisor)
{
	struct emstar_buf *reply;

	if (!supervisor->waiters || emstar_buf_new(0, &reply))
		return;
	for (struct waiter **link = &supervisor->waiters, *waiter; (waiter = *link);) {
		int outcome = waiter_outcome(supervisor, waiter, reply);

		if (outcome == PENDING) {
			link = &waiter->next;
			continue;
		}
		/* Update run/status first, so that it is current when the caller has the answer. */
		emstar_status_notify(supervisor->status);
		emstar_command_reply(supervisor->control, waiter->label, outcome,
				     emstar_buf_data(reply), emstar_buf_len(reply));
		emstar_buf_reset(reply);
		*link = waiter->next;
		free(waiter);
	}
	emstar_buf_free(reply);
}

static int on_notice(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	struct supervisor *supervisor = data;

	if (msg->type != EMSTAR_MSG_CANCEL)
		return EMSTAR_RENEW;
	for (struct waiter **link = &supervisor->waiters, *waiter; (waiter = *link);
	     link = &waiter->next) {
		if (waiter->label.value != msg->label.value)
			continue;
		*link = waiter->next;
		free(waiter);
		break;
	}
	return EMSTAR_RENEW;
}

/* Returns the unit whose process tree contains @pid, or NULL. */
static struct unit *find_caller(const struct supervisor *supervisor, pid_t pid)
{
	for (int depth = 0; pid > 0 && depth < ANCESTORS_MAX; depth++) {
		for (size_t i = 0; i < supervisor->system->count; i++)
			if (supervisor->units[i]->attempt.keeper == pid)
				return supervisor->units[i];
		pid = proc_read(pid).parent;
	}
	return NULL;
}

static bool is_same(const struct unit *unit, const void *other)
{
	return unit == other;
}

/* Whether the outcome needs the caller itself to stop or to become ready */
static bool would_wait_for_itself(const struct unit *caller, struct unit *unit,
				  outcome_fn get_outcome)
{
	if (unit_must_stop(caller))
		return true;
	return unit && get_outcome == start_outcome && needs_find_awaited(unit, is_same, caller);
}

/*
 * Call this once a command has begun. It defers the answer until the outcome is known, or answers
 * at once if the caller cannot or need not wait. Returns the verdict for the command's handler.
 */
static int await_outcome(struct supervisor *supervisor, const struct emstar_args *args,
			 struct emstar_buf *reply, struct waiter initial)
{
	const struct unit *caller = find_caller(supervisor, args->msg->pid);
	struct waiter *waiter;

	/* If the answer goes out at once, run/status must already show the command's effect. */
	emstar_status_notify(supervisor->status);
	if (!emstar_args_get(args, "wait")->integer)
		return EMSTAR_RENEW;
	if (caller && would_wait_for_itself(caller, find_unit(supervisor, initial.name),
					    initial.get_outcome)) {
		emstar_buf_puts(reply,
				"begun, but not awaited: the outcome depends on the caller\n");
		return EMSTAR_RENEW;
	}

	waiter = malloc(sizeof(*waiter));
	if (!waiter)
		return -ENOMEM;
	*waiter = initial;
	waiter->label = args->msg->label;
	snprintf(waiter->caller, sizeof(waiter->caller), "%s", caller ? caller->module->name : "");
	waiter->next = supervisor->waiters;
	supervisor->waiters = waiter;
	order_wake(supervisor);
	return EMSTAR_DEFER;
}

static struct waiter new_waiter(const struct supervisor *supervisor, outcome_fn get_outcome)
{
	return (struct waiter){
		.get_outcome = get_outcome,
		.since = emstar_now(),
		.blocking_events = supervisor->blocking_events,
	};
}

static int command(struct supervisor *supervisor, const struct emstar_args *args,
		   struct emstar_buf *reply, void (*action)(struct unit *unit),
		   outcome_fn get_outcome)
{
	const char *name = emstar_args_get(args, "name")->text;
	struct unit *unit = find_unit(supervisor, name);
	struct waiter waiter = new_waiter(supervisor, get_outcome);

	if (!unit)
		return fail_unknown(reply, name);
	if (supervisor->stopping)
		return fail_stopping(reply);
	snprintf(waiter.name, sizeof(waiter.name), "%s", name);
	action(unit);
	apply_changes(supervisor->changed, supervisor);
	return await_outcome(supervisor, args, reply, waiter);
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
	struct waiter waiter = new_waiter(supervisor, reload_outcome);
	char error[SYSTEM_ERROR_MAX];

	if (supervisor->stopping)
		return fail_stopping(reply);
	if (reload_begin(supervisor, error))
		return await_outcome(supervisor, args, reply, waiter);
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
				       .notice = on_notice, .data = supervisor,
				       .timeout = EMSTAR_FOREVER, .mode = 0660),
			   &supervisor->control);
}

void control_remove(struct supervisor *supervisor)
{
	emstar_event_destroy(supervisor->control);
	while (supervisor->waiters) {
		struct waiter *waiter = supervisor->waiters;

		supervisor->waiters = waiter->next;
		free(waiter);
	}
}
