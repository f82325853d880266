// SPDX-License-Identifier: MIT
/* run/control. A command is answered when its outcome is known. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <emstar/command.h>
#include <emstar/status.h>

#include "cli/proc.h"
#include "supervisor.h"

/* What a judge_fn returns while there is no outcome */
#define PENDING 1

/* Returns 0, PENDING, or a negative errno with the cause in @reply. */
typedef int (*judge_fn)(struct supervisor *supervisor, struct waiter *waiter,
			struct emstar_buf *reply);

/**
 * struct waiter - a command that awaits its outcome. Units are named, as a reload may free them.
 * @next: the next of the supervisor's
 * @label: the request
 * @judge: finds the outcome
 * @since: when the command was given
 * @setbacks: the supervisor's count when the unit's needs were last searched for a failure
 * @name: the module, or empty for a reload
 * @caller: the module that gave the command, or empty
 */
struct waiter {
	struct waiter *next;
	struct emstar_label label;
	judge_fn judge;
	int64_t since;
	uint64_t setbacks;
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

static bool is_obstacle(const struct unit *unit, const void *data)
{
	const struct waiter *waiter = data;

	return unit->held || unit->state == UNIT_FAILED || unit->failed_at >= waiter->since;
}

static int fail_for(struct emstar_buf *reply, const struct unit *unit, const struct unit *obstacle)
{
	const char *name = obstacle->module->name;

	if (obstacle != unit)
		emstar_buf_printf(reply, "%s is waiting for %s\n", unit->module->name, name);
	if (obstacle->held) {
		emstar_buf_printf(reply, "%s: another command has stopped it\n", name);
		return -ECANCELED;
	}
	emstar_buf_printf(reply, "%s: %s\n", name, obstacle->cause);
	if (obstacle->state != UNIT_FAILED)
		emstar_buf_printf(reply, "%s will be started again\n", name);
	return -EIO;
}

static int judge_start(struct supervisor *supervisor, struct waiter *waiter,
		       struct emstar_buf *reply)
{
	struct unit *unit = find_unit(supervisor, waiter->name), *obstacle;

	if (!unit)
		return fail_unknown(reply, waiter->name);
	if (unit_is_up(unit) || (!unit_is_leaving(unit) && unit->attempt.ready_at > waiter->since))
		return 0;
	if (supervisor->stopping)
		return fail_stopping(reply);
	if (waiter->setbacks == supervisor->setbacks)
		return PENDING;
	waiter->setbacks = supervisor->setbacks;
	obstacle = needs_find_awaited(unit, is_obstacle, waiter);
	return obstacle ? fail_for(reply, unit, obstacle) : PENDING;
}

static int judge_stop(struct supervisor *supervisor, struct waiter *waiter,
		      struct emstar_buf *reply)
{
	const struct unit *unit = find_unit(supervisor, waiter->name);

	if (!unit || !unit_is_running(unit))
		return 0;
	if (unit->held)
		return PENDING;
	emstar_buf_printf(reply, "%s: another command has started it\n", waiter->name);
	return -ECANCELED;
}

static int judge_reload(struct supervisor *supervisor, struct waiter *waiter,
			struct emstar_buf *reply)
{
	if (supervisor->reloaded_at >= waiter->since)
		return 0;
	if (supervisor->stopping)
		return fail_stopping(reply);
	return supervisor->next ? PENDING : -ENOMEM;
}

/* A module that waits for its answer may not hear SIGTERM, and the outcome may need it gone. */
static int judge(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply)
{
	const struct unit *caller = find_unit(supervisor, waiter->caller);
	int outcome = waiter->judge(supervisor, waiter, reply);

	if (outcome != PENDING || !caller || !unit_is_leaving(caller))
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
		int outcome = judge(supervisor, waiter, reply);

		if (outcome == PENDING) {
			link = &waiter->next;
			continue;
		}
		/* The status goes out before the answer. */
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

/* Returns the unit in whose tree the process is, or NULL. */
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

/* Whether the caller would wait for itself, to stop or to become ready */
static bool depends_on(const struct unit *caller, struct unit *unit, judge_fn judge_command)
{
	if (unit_is_leaving(caller))
		return true;
	return unit && judge_command == judge_start && needs_find_awaited(unit, is_same, caller);
}

/* The command has been set going. Returns as its handler does. */
static int await_outcome(struct supervisor *supervisor, const struct emstar_args *args,
			 struct emstar_buf *reply, struct waiter wanted)
{
	const struct unit *caller = find_caller(supervisor, args->msg->pid);
	struct waiter *waiter;

	/* So the status that goes out before an answer shows the command at work. */
	emstar_status_notify(supervisor->status);
	if (!emstar_args_get(args, "wait")->integer)
		return EMSTAR_RENEW;
	if (caller && depends_on(caller, find_unit(supervisor, wanted.name), wanted.judge)) {
		emstar_buf_puts(reply,
				"begun, but not awaited: the outcome depends on the caller\n");
		return EMSTAR_RENEW;
	}

	waiter = malloc(sizeof(*waiter));
	if (!waiter)
		return -ENOMEM;
	*waiter = wanted;
	waiter->label = args->msg->label;
	snprintf(waiter->caller, sizeof(waiter->caller), "%s", caller ? caller->module->name : "");
	waiter->next = supervisor->waiters;
	supervisor->waiters = waiter;
	order_wake(supervisor);
	return EMSTAR_DEFER;
}

static struct waiter new_waiter(const struct supervisor *supervisor, judge_fn judge_command)
{
	return (struct waiter){
		.judge = judge_command,
		.since = emstar_now(),
		.setbacks = supervisor->setbacks,
	};
}

static int command(struct supervisor *supervisor, const struct emstar_args *args,
		   struct emstar_buf *reply, void (*action)(struct unit *unit),
		   judge_fn judge_command)
{
	const char *name = emstar_args_get(args, "name")->text;
	struct unit *unit = find_unit(supervisor, name);
	struct waiter waiter = new_waiter(supervisor, judge_command);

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
	unit->held = true;
	unit->supervisor->setbacks++;
	unit_reset(unit);
	order_changed(unit);
}

static void restart(struct unit *unit)
{
	unit->restart_asked = unit_is_running(unit);
	needs_start(unit);
}

static int on_start(struct emstar_event *event, const struct emstar_args *args,
		    struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, needs_start, judge_start);
}

static int on_stop(struct emstar_event *event, const struct emstar_args *args,
		   struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, stop, judge_stop);
}

static int on_restart(struct emstar_event *event, const struct emstar_args *args,
		      struct emstar_buf *reply, void *data)
{
	return command(data, args, reply, restart, judge_start);
}

static int on_reload(struct emstar_event *event, const struct emstar_args *args,
		     struct emstar_buf *reply, void *data)
{
	struct supervisor *supervisor = data;
	struct waiter waiter = new_waiter(supervisor, judge_reload);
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

/* The modules' own time limits end every wait, so the device has none. */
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
