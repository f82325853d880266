// SPDX-License-Identifier: MIT
/* Serves run/status and run/log/NAME. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include <emstar/status.h>
#include <emstar/stream.h>
#include <emstar/timer.h>

#include "cli/text.h"
#include "console.h"
#include "supervisor.h"

#define STATUS_SIZE (1 << 20)
#define LOG_SIZE (64 << 10)

/*
 * Both the size of run/status and the number of changes grow with the system. To bound the cost,
 * the pause after printing it is this many times the CPU time that printing took.
 */
#define STATUS_PAUSE_FACTOR 30

static const char *state_name(const struct unit *unit)
{
	static const char *const names[] = {
		[UNIT_WAITING] = "waiting",   [UNIT_STARTING] = "starting", [UNIT_READY] = "ready",
		[UNIT_STOPPING] = "stopping", [UNIT_BACKOFF] = "backoff",   [UNIT_DONE] = "done",
		[UNIT_FAILED] = "failed",
	};

	if (unit->state == UNIT_WAITING && (unit->manually_stopped || unit->supervisor->stopping))
		return "stopped";
	return names[unit->state];
}

static void print_unit(struct emstar_buf *buf, const struct unit *unit, int width)
{
	char *line = printable(unit->refusal ?: unit->last_line);
	char pid[16] = "-";

	if (unit->attempt.pid)
		snprintf(pid, sizeof(pid), "%d", unit->attempt.pid);
	emstar_buf_printf(buf, "%-*s  %-8s  %7s  %8" PRIu64 "  %-13s  %s\n", width,
			  unit->module->name, state_name(unit), pid, (unit->starts ?: 1) - 1,
			  *unit->last_exit ? unit->last_exit : "-", line && *line ? line : "-");
	free(line);
}

static int64_t cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return EMSTAR_SEC(time.tv_sec) + time.tv_nsec;
}

static void print_status(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	struct supervisor *supervisor = data;
	const struct system *system = supervisor->system;
	size_t width = strlen("NAME");
	int64_t begun = cpu_time();

	for (size_t i = 0; i < system->count; i++)
		width = MAX(width, strlen(system->modules[i].name));
	emstar_buf_printf(buf, "%-*s  %-8s  %7s  %8s  %-13s  %s\n", (int)width, "NAME", "STATE",
			  "PID", "RESTARTS", "EXIT", "LOG");
	for (size_t i = 0; i < system->count; i++)
		print_unit(buf, supervisor->units[i], (int)width);
	supervisor->status_cost = cpu_time() - begun;
	supervisor->status_time = emstar_now();
	emstar_event_destroy(supervisor->status_timer);
}

static int on_status_due(struct emstar_event *timer, void *data)
{
	struct supervisor *supervisor = data;

	emstar_status_notify(supervisor->status);
	return EMSTAR_DONE;
}

void devices_update(struct supervisor *supervisor, int64_t interval)
{
	int64_t pause = MAX(interval, STATUS_PAUSE_FACTOR * supervisor->status_cost);
	int64_t wait = supervisor->status_time + pause - emstar_now();

	if (!supervisor->status)
		return;
	if (supervisor->status_timer) {
		if (wait < emstar_timer_get_remaining(supervisor->status_timer))
			emstar_timer_reset(supervisor->status_timer, MAX(wait, 0));
	} else if (wait <= 0 ||
		   emstar_timer_add(supervisor->loop,
				    EMSTAR_OPTS(timer, .interval = wait, .handler = on_status_due,
						.data = supervisor),
				    &supervisor->status_timer)) {
		emstar_status_notify(supervisor->status);
	}
}

/* A failure is ignored: the library logs its cause, and the module can run without its log. */
void devices_add_log(struct unit *unit)
{
	char name[sizeof("run/log/") + SYSTEM_NAME_MAX];

	if (!unit->supervisor->status)
		return;
	snprintf(name, sizeof(name), "run/log/%s", unit->module->name);
	emstar_stream_add(unit->supervisor->loop,
			  EMSTAR_OPTS(stream, .name = name, .max_size = OUTPUT_LINE_MAX + 1,
				      .ring_size = LOG_SIZE, .flags = EMSTAR_DEV_PASSIVE),
			  &unit->log);
}

int devices_add(struct supervisor *supervisor)
{
	int err = emstar_status_add(supervisor->loop,
				    EMSTAR_OPTS(status, .name = "run/status", .print = print_status,
						.data = supervisor, .max_size = STATUS_SIZE,
						.flags = EMSTAR_DEV_PASSIVE),
				    &supervisor->status);

	if (err == -EEXIST) {
		console_say("another system is running; stop it, or set EMSTAR_ROOT for this one");
		return EXIT_FAILURE;
	}
	if (err) {
		console_say("running without run/status, run/control and run/log");
		return EXIT_SUCCESS;
	}

	for (size_t i = 0; i < supervisor->system->count; i++)
		devices_add_log(supervisor->units[i]);
	return EXIT_SUCCESS;
}
