// SPDX-License-Identifier: MIT
/* What a module tells its supervisor, in systemd's notify protocol. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <emstar/log.h>
#include <emstar/timer.h>

#include "base/supervisor.h"
#include "dev/keep.h"
#include "module/module.h"

#define MIN_INTERVAL EMSTAR_MS(1)

/* -EAGAIN is not logged: a full socket only means that the supervisor is behind. */
static int log_send_error(const char *state, int err)
{
	if (err && err != -EAGAIN)
		emstar_log(EMSTAR_LOG_WARNING, "cannot send %s to $NOTIFY_SOCKET, %s: %s", state,
			   emstar_supervisor_text("NOTIFY_SOCKET"), strerror(-err));
	return err;
}

int emstar_module_ready(struct emstar_loop *loop)
{
	if (!loop)
		return -EINVAL;
	emstar_keep_ready();
	return log_send_error("READY=1", emstar_supervisor_send("READY=1", -1, EMSTAR_FOREVER));
}

static bool has_line(const char *lines, const char *line)
{
	for (const char *at = lines; (at = strstr(at, line)); at++)
		if ((at == lines || at[-1] == '\n') && strchr("\n", at[strlen(line)]))
			return true;
	return false;
}

int emstar_module_notify(const char *state)
{
	if (!state)
		return -EINVAL;
	if (has_line(state, "STOPPING=1"))
		emstar_keep_stop();
	return log_send_error(state, emstar_supervisor_send(state, -1, 0));
}

/* A supervisor that does not read must not block the loop, so after -EAGAIN try again soon. */
static int feed(struct emstar_event *timer, void *data)
{
	struct emstar_watchdog *watchdog = data;
	int err = emstar_supervisor_send("WATCHDOG=1", -1, 0);

	if (err != watchdog->logged)
		watchdog->logged = log_send_error("WATCHDOG=1", err);
	return emstar_timer_renew(timer, watchdog->interval / (err == -EAGAIN ? 8 : 1));
}

/* The time between feedings, or 0 for none */
static int64_t feeding_interval(void)
{
	unsigned long long self = getpid(), pid = self, usec = 0;

	if (!emstar_supervisor_text("NOTIFY_SOCKET") ||
	    !emstar_supervisor_number("WATCHDOG_PID", &pid, "no watchdog") || pid != self ||
	    !emstar_supervisor_number("WATCHDOG_USEC", &usec, "no watchdog") || !usec ||
	    usec > INT64_MAX / EMSTAR_US(1))
		return 0;
	return EMSTAR_US(usec) / 2 > MIN_INTERVAL ? EMSTAR_US(usec) / 2 : MIN_INTERVAL;
}

int emstar_watchdog_start(struct emstar_watchdog *watchdog, struct emstar_event *module)
{
	struct emstar_event_opts event = {
		.name = EMSTAR_WATCHDOG_NAME,
		.parent = module,
		.priority = EMSTAR_PRIORITY_HIGHEST,
		.flags = EMSTAR_EVENT_IGNORE_PAUSE,
	};

	watchdog->interval = feeding_interval();
	if (!watchdog->interval)
		return 0;
	return emstar_timer_add(emstar_event_get_loop(module),
				EMSTAR_OPTS(timer, .event = event, .interval = watchdog->interval,
					    .handler = feed, .data = watchdog),
				NULL);
}
