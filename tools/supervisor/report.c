// SPDX-License-Identifier: MIT
/* Reports the state of the whole system, on standard error and to an outer supervisor. */

#include <stdio.h>
#include <string.h>

#include <emstar/module.h>
#include <emstar/status.h>
#include <emstar/timer.h>

#include "console.h"
#include "supervisor.h"

#define SUMMARY_SIZE 2048
#define NAMED_MAX 5

/* Each request for more time lasts for three intervals, in case a later one is lost. */
#define EXTEND_INTERVAL EMSTAR_SEC(10)
#define EXTEND "EXTEND_TIMEOUT_USEC=30000000"

/* A module can be ready although it lacks a connection that it needs for its work. */
static void name_refused(const struct supervisor *supervisor, char *end, size_t room)
{
	for (size_t i = 0; supervisor->refusals.first && i < supervisor->system->count; i++) {
		const struct unit *unit = supervisor->units[i];

		if (unit->refusal) {
			snprintf(end, room, ", but %s is %s", unit->module->name, unit->refusal);
			return;
		}
	}
}

/* Names the units that are failing or manually stopped, but not those that wait for them. */
static void summarize(const struct supervisor *supervisor, char text[SUMMARY_SIZE])
{
	size_t count = supervisor->system->count;
	char *end = text;
	int named = 0;

	if (!supervisor->order.blocked) {
		end += sprintf(end, "all modules are ready");
		name_refused(supervisor, end, SUMMARY_SIZE - (end - text));
		return;
	}
	end += sprintf(end, "%d of %zu modules are ready", supervisor->order.up, count);
	for (size_t i = 0; i < count; i++) {
		const struct unit *unit = supervisor->units[i];

		if (!unit->order.blocked || !(unit->manually_stopped || unit->failing))
			continue;
		if (named++ == NAMED_MAX) {
			sprintf(end, "; and more");
			return;
		}
		if (unit->manually_stopped)
			end += sprintf(end, "; %s is stopped", unit->module->name);
		else
			end += sprintf(end, "; %s has failed (%s)", unit->module->name,
				       unit->last_exit);
	}
}

void report_progress(struct supervisor *supervisor)
{
	struct system_order *order = &supervisor->order;
	enum progress progress = order->blocked ? PROGRESS_SETTLED : PROGRESS_READY;
	char message[sizeof("STATUS=") + SUMMARY_SIZE] = "STATUS=";
	char *summary = message + strlen(message);

	if (order->up + order->blocked < (int)supervisor->system->count ||
	    (order->reported && progress <= supervisor->progress))
		return;
	if (progress > supervisor->progress)
		refusals_check(supervisor);
	order->reported = true;
	summarize(supervisor, summary);
	emstar_module_notify(message);
	if (progress <= supervisor->progress)
		return;
	supervisor->progress = progress;
	/* Publish run/status first, since whoever sees the message may read it at once. */
	emstar_status_publish(supervisor->status);
	console_say("%s", summary);
	emstar_module_ready(supervisor->loop);
}

/*
 * Asks the outer supervisor for more time while a module is stopping. A module that survives
 * SIGKILL is past its own timeout and gets no more, so the outer supervisor's timeout applies.
 */
static int extend_stop(struct emstar_event *timer, void *data)
{
	const struct supervisor *supervisor = data;

	for (size_t i = 0; i < supervisor->system->count; i++) {
		const struct unit *unit = supervisor->units[i];

		if (unit->state == UNIT_STOPPING && !unit->attempt.killed) {
			emstar_module_notify(EXTEND);
			break;
		}
	}
	return EMSTAR_RENEW;
}

void report_stopping(struct supervisor *supervisor)
{
	console_say("stopping all modules");
	emstar_module_notify("STOPPING=1\nSTATUS=stopping all modules\n" EXTEND);
	emstar_timer_add(supervisor->loop,
			 EMSTAR_OPTS(timer, .interval = EXTEND_INTERVAL, .handler = extend_stop,
				     .data = supervisor),
			 NULL);
}
