// SPDX-License-Identifier: MIT
/* The states of one module. When it may start and stop is decided in order.c. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include <emstar/timer.h>

#include "cli/proc.h"
#include "cli/text.h"
#include "console.h"
#include "supervisor.h"

#define BACKOFF_FIRST EMSTAR_MS(10)
#define BACKOFF_MAX EMSTAR_SEC(2)
#define STABLE_TIME EMSTAR_SEC(10)

/* The time to die of SIGABRT, which is given again while a core is being written */
#define ABORT_TIME EMSTAR_SEC(1)

#define tell(unit, format, ...) console_say("%s: " format, (unit)->module->name, ##__VA_ARGS__)

/* The first failure of a run is the cause of its end. */
static void EMSTAR_PRINTF(2, 3) tell_cause(struct unit *unit, const char *format, ...)
{
	char cause[CAUSE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	tell(unit, "%s", cause);
	if (!unit->attempt.failure)
		memcpy(unit->cause, cause, sizeof(cause));
}

static void forget_failures(struct unit *unit)
{
	unit->failing = false;
	unit->trying_since = 0;
}

static void enter(struct unit *unit, enum unit_state state, int64_t time_limit)
{
	unit->state = state;
	emstar_timer_reset(unit->timer, time_limit);
	order_changed(unit);
}

bool unit_is_running(const struct unit *unit)
{
	return unit->attempt.keeper;
}

bool unit_is_leaving(const struct unit *unit)
{
	return unit->supervisor->stopping || unit->held || unit->bounced || unit->outdated;
}

bool unit_is_up(const struct unit *unit)
{
	return (unit->state == UNIT_READY || unit->state == UNIT_DONE) && !unit_is_leaving(unit);
}

static void blame(struct unit *unit, const char *failure)
{
	unit->attempt.failure = unit->attempt.failure ?: failure;
}

static void kill_now(struct unit *unit, const char *failure)
{
	blame(unit, failure);
	unit->attempt.terminated = true;
	unit->attempt.killed = true;
	attempt_order(&unit->attempt, KEEPER_KILL);
	enter(unit, UNIT_STOPPING, EMSTAR_FOREVER);
}

static void terminate(struct unit *unit)
{
	if (unit->attempt.terminated)
		return;
	unit->attempt.terminated = true;
	attempt_order(&unit->attempt, KEEPER_TERMINATE);
	if (unit->state != UNIT_STOPPING)
		enter(unit, UNIT_STOPPING, unit->module->stop_timeout);
}

void unit_start(struct unit *unit)
{
	int err = attempt_open(unit);
	char cause[128];

	unit->starts++;
	unit->trying_since = unit->trying_since ?: emstar_now();
	enter(unit, UNIT_STARTING, unit->module->start_timeout);
	if (!err)
		return;
	snprintf(cause, sizeof(cause), "cannot start: %s", strerror(-err));
	unit_on_error(unit, cause);
	attempt_close(unit);
	unit_on_ended(unit);
}

void unit_stop(struct unit *unit)
{
	if (unit->state == UNIT_BACKOFF)
		enter(unit, UNIT_WAITING, EMSTAR_FOREVER);
	if (!unit_is_running(unit) || unit->attempt.asked)
		return;
	unit->attempt.asked = true;
	tell(unit, "stopping");
	terminate(unit);
}

void unit_reset(struct unit *unit)
{
	unit->delay = 0;
	forget_failures(unit);
	if (!unit_is_running(unit))
		enter(unit, UNIT_WAITING, EMSTAR_FOREVER);
}

void unit_on_started(struct unit *unit)
{
	tell(unit, "started, pid %d", unit->attempt.pid);
	order_changed(unit);
	if (unit->module->ready == READY_STARTED)
		unit_on_ready(unit);
}

void unit_on_error(struct unit *unit, const char *cause)
{
	tell_cause(unit, "%s", cause);
	output_keep(unit, cause, strlen(cause));
	kill_now(unit, "error");
}

void unit_on_ready(struct unit *unit)
{
	if (unit->state != UNIT_STARTING)
		return;
	tell(unit, "ready");
	unit->attempt.ready_at = emstar_now();
	forget_failures(unit);
	enter(unit, UNIT_READY, unit->module->watchdog ?: EMSTAR_FOREVER);
}

void unit_on_alive(struct unit *unit)
{
	if (unit->state == UNIT_READY && unit->module->watchdog)
		emstar_timer_reset(unit->timer, unit->module->watchdog);
}

void unit_on_stuck(struct unit *unit)
{
	if (unit->state == UNIT_STOPPING)
		return;
	tell_cause(unit, "missed its watchdog");
	blame(unit, "watchdog");
	unit->attempt.terminated = true;
	unit->attempt.aborted_at = emstar_now();
	attempt_order(&unit->attempt, KEEPER_ABORT);
	enter(unit, UNIT_STOPPING, ABORT_TIME);
}

void unit_on_stopping(struct unit *unit)
{
	if (unit->state != UNIT_STOPPING)
		enter(unit, UNIT_STOPPING, unit->module->stop_timeout);
}

void unit_on_extend(struct unit *unit, int64_t time)
{
	if (unit->state != UNIT_READY && emstar_timer_get_due(unit->timer) != EMSTAR_FOREVER &&
	    time > emstar_timer_get_remaining(unit->timer))
		emstar_timer_reset(unit->timer, time);
}

static void record_exit(struct unit *unit)
{
	const struct attempt *attempt = &unit->attempt;
	const char *signal = sigabbrev_np(WTERMSIG(attempt->status));
	char *text = unit->last_exit;
	size_t size = sizeof(unit->last_exit);

	if (attempt->failure)
		snprintf(text, size, "%s", attempt->failure);
	else if (WIFEXITED(attempt->status))
		snprintf(text, size, "exit:%d", WEXITSTATUS(attempt->status));
	else if (signal)
		snprintf(text, size, "signal:%s", signal);
	else
		snprintf(text, size, "signal:%d", WTERMSIG(attempt->status));
}

static void tell_exit(struct unit *unit)
{
	const struct attempt *attempt = &unit->attempt;
	const char *signal = sigabbrev_np(WTERMSIG(attempt->status));
	const char *core = WCOREDUMP(attempt->status) ? ", core dumped" : "";

	if (attempt->asked)
		tell(unit, "stopped");
	else if (attempt->failure && !attempt->aborted_at)
		return;
	else if (WIFEXITED(attempt->status))
		tell_cause(unit, "exited with status %d", WEXITSTATUS(attempt->status));
	else if (signal)
		tell_cause(unit, "killed by SIG%s%s", signal, core);
	else
		tell_cause(unit, "killed by signal %d", WTERMSIG(attempt->status));
}

static void back_off(struct unit *unit)
{
	int64_t ready_at = unit->attempt.ready_at;

	if (ready_at && emstar_now() - ready_at >= STABLE_TIME)
		unit->delay = 0;
	unit->delay = MIN(2 * unit->delay, BACKOFF_MAX) ?: BACKOFF_FIRST;
	tell(unit, "restarting in %s", format_duration(unit->delay).text);
	enter(unit, UNIT_BACKOFF, unit->delay);
}

static void give_up(struct unit *unit)
{
	const struct module_list *dependents = &unit->module->dependents;

	for (size_t i = 0; i < dependents->count; i++) {
		const struct unit *other = unit->supervisor->units[dependents->index[i]];

		if (other->state == UNIT_WAITING && !unit_is_leaving(other))
			tell(other, "waiting for %s, which has failed", unit->module->name);
	}
	enter(unit, UNIT_FAILED, EMSTAR_FOREVER);
}

/* A module may fail a few times on its way up, as while it waits for hardware. */
static bool has_tried_enough(const struct unit *unit)
{
	return unit->state == UNIT_FAILED || unit->delay == BACKOFF_MAX ||
	       (unit->trying_since &&
		emstar_now() - unit->trying_since >= unit->module->start_timeout);
}

static void record_outcome(struct unit *unit)
{
	if (unit->state == UNIT_DONE)
		forget_failures(unit);
	if (unit->state != UNIT_BACKOFF && unit->state != UNIT_FAILED)
		return;
	unit->failing |= has_tried_enough(unit);
	unit->supervisor->setbacks++;
	if (!unit->attempt.ready_at || unit->failing)
		unit->failed_at = emstar_now();
}

void unit_on_ended(struct unit *unit)
{
	enum module_restart restart = unit->module->restart;
	bool failed = unit->attempt.failure || unit->attempt.status;

	record_exit(unit);
	tell_exit(unit);
	if (unit->attempt.asked || unit_is_leaving(unit))
		enter(unit, UNIT_WAITING, EMSTAR_FOREVER);
	else if (restart == RESTART_ALWAYS || (restart == RESTART_ON_FAILURE && failed))
		back_off(unit);
	else if (failed)
		give_up(unit);
	else
		enter(unit, UNIT_DONE, EMSTAR_FOREVER);
	unit->bounced = false;
	record_outcome(unit);
}

static void tell_not_ready(struct unit *unit)
{
	const struct module *module = unit->module;
	const char *cause = "it has not sent READY=1; if it never does, give it 'ready = started'";
	const char *device = "";

	if (!unit->attempt.pid) {
		cause = "its program has not been executed";
	} else if (module->ready == READY_DEVICE) {
		cause = "there is no device ";
		device = module->ready_device;
	}
	tell_cause(unit, "not ready after %s: %s%s", format_duration(module->start_timeout).text,
		   cause, device);
}

static void check_on_abort(struct unit *unit)
{
	const struct attempt *attempt = &unit->attempt;

	if (emstar_now() - attempt->aborted_at < unit->module->stop_timeout &&
	    proc_is_dumping(attempt->pid))
		emstar_timer_reset(unit->timer, ABORT_TIME);
	else
		kill_now(unit, "watchdog");
}

static int on_time_limit(struct emstar_event *timer, void *data)
{
	struct unit *unit = data;
	const struct module *module = unit->module;
	enum unit_state state = unit->state;

	/* It may be the supervisor that was late, and news of the module is waiting. */
	attempt_catch_up(unit);
	if (unit->state != state || emstar_timer_is_set(timer))
		return EMSTAR_RENEW;

	if (state == UNIT_STARTING) {
		tell_not_ready(unit);
		blame(unit, "start-timeout");
		terminate(unit);
	} else if (state == UNIT_READY) {
		unit_on_stuck(unit);
	} else if (state == UNIT_STOPPING && unit->attempt.aborted_at) {
		check_on_abort(unit);
	} else if (state == UNIT_STOPPING) {
		tell_cause(unit, "still running after %s; killing it",
			   format_duration(module->stop_timeout).text);
		kill_now(unit, "stop-timeout");
	} else {
		enter(unit, UNIT_WAITING, EMSTAR_FOREVER);
	}
	return EMSTAR_RENEW;
}

struct unit *unit_new(struct supervisor *supervisor, const struct module *module)
{
	struct unit *unit = calloc(1, sizeof(*unit));

	if (!unit)
		return NULL;
	unit->supervisor = supervisor;
	unit->module = module;
	if (!emstar_timer_add(supervisor->loop,
			      EMSTAR_OPTS(timer, .event = { .name = module->name },
					  .interval = EMSTAR_FOREVER, .handler = on_time_limit,
					  .data = unit),
			      &unit->timer))
		return unit;
	free(unit);
	return NULL;
}

void unit_free(struct unit *unit)
{
	if (!unit)
		return;
	if (unit_is_running(unit))
		attempt_close(unit);
	emstar_event_destroy(unit->timer);
	emstar_event_destroy(unit->log);
	free(unit);
}
