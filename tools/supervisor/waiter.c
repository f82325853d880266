// SPDX-License-Identifier: MIT

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <emstar/status.h>

#include "cli/proc.h"
#include "waiter.h"

int fail_stopping(struct emstar_buf *reply)
{
	emstar_buf_puts(reply, "the system is stopping\n");
	return -ESHUTDOWN;
}

int fail_unknown(struct emstar_buf *reply, const char *name)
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

int start_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply)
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

int stop_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply)
{
	const struct unit *unit = find_unit(supervisor, waiter->name);

	if (!unit || !unit_is_running(unit))
		return 0;
	if (unit->manually_stopped)
		return PENDING;
	emstar_buf_printf(reply, "%s: another command has started it\n", waiter->name);
	return -ECANCELED;
}

int reload_outcome(struct supervisor *supervisor, struct waiter *waiter, struct emstar_buf *reply)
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

void waiters_answer(struct supervisor *supervisor)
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

int waiters_on_notice(struct emstar_event *event, const struct emstar_msg *msg, void *data)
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

int waiter_start(struct supervisor *supervisor, const struct emstar_args *args,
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

struct waiter waiter_new(const struct supervisor *supervisor, outcome_fn get_outcome)
{
	return (struct waiter){
		.get_outcome = get_outcome,
		.since = emstar_now(),
		.blocking_events = supervisor->blocking_events,
	};
}

void waiters_free(struct supervisor *supervisor)
{
	while (supervisor->waiters) {
		struct waiter *waiter = supervisor->waiters;

		supervisor->waiters = waiter->next;
		free(waiter);
	}
}
