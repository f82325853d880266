// SPDX-License-Identifier: MIT
/*
 * One run of a module, as the supervisor sees it: a keeper, and the fds for the keeper's reports,
 * the module's output and its notify socket.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <emstar/fd.h>

#include "console.h"
#include "supervisor.h"

static int channel_listen(struct unit *unit, struct channel *channel, emstar_fd_fn handler)
{
	return emstar_fd_add(unit->supervisor->loop,
			     EMSTAR_OPTS(fd, .event = { .name = unit->module->name },
					 .fd = channel->fd, .events = POLLIN, .handler = handler,
					 .data = unit),
			     &channel->event);
}

/* Only the read end becomes non-blocking, since programs expect their output to block. */
static int channel_take(struct unit *unit, struct channel *channel, emstar_fd_fn handler,
			const int ends[2], int *write_end)
{
	channel->fd = ends[0];
	*write_end = ends[1];
	if (fcntl(channel->fd, F_SETFL, O_NONBLOCK))
		return -errno;
	return channel_listen(unit, channel, handler);
}

static int channel_pipe(struct unit *unit, struct channel *channel, emstar_fd_fn handler,
			int *write_end)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	return channel_take(unit, channel, handler, ends, write_end);
}

static void channel_close(struct channel *channel)
{
	emstar_event_destroy(channel->event);
	if (channel->fd >= 0)
		close(channel->fd);
	channel->fd = -1;
}

static int on_output(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	ssize_t len = output_read(data);

	/* A pseudo-terminal gives EIO, not end of file, once its other side is closed. */
	return len > 0 || (len && errno == EAGAIN) ? EMSTAR_RENEW : EMSTAR_DONE;
}

static int on_notify(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	notify_read(data);
	return EMSTAR_RENEW;
}

/*
 * The notify socket is not read before this, because checking who sent a message needs the module's
 * user. Earlier messages wait in the socket.
 */
static void on_started(struct unit *unit, const struct keeper_report *report)
{
	char cause[128];
	int err;

	unit->attempt.pid = report->pid;
	unit->attempt.uid = report->uid;
	unit_on_started(unit);

	err = channel_listen(unit, &unit->attempt.notify, on_notify);
	if (!err && unit->module->ready == READY_DEVICE)
		err = ready_device_await(unit);
	if (!err)
		return;
	snprintf(cause, sizeof(cause), "cannot wait for it to be ready: %s", strerror(-err));
	unit_on_error(unit, cause);
}

/* Returns whether there may be more. */
static bool read_report(struct unit *unit)
{
	struct keeper_report report;
	ssize_t len = read(unit->attempt.reports.fd, &report, sizeof(report));

	if (len < 0)
		return false;
	if (!len) {
		notify_drain(unit);
		attempt_close(unit);
		unit_on_ended(unit);
		return false;
	}

	switch (report.type) {
	case KEEPER_STARTED:
		on_started(unit, &report);
		break;
	case KEEPER_ERROR:
		unit_on_error(unit, report.cause);
		break;
	case KEEPER_EXITED:
		unit->attempt.status = report.status;
		unit->attempt.exited = true;
		break;
	}
	return true;
}

static int on_report(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	read_report(data);
	return unit_is_running(data) ? EMSTAR_RENEW : EMSTAR_DONE;
}

void attempt_read_pending(struct unit *unit)
{
	while (unit_is_running(unit) && read_report(unit))
		;
	notify_read(unit);
}

static int open_output(struct unit *unit, int *write_end)
{
	struct channel *output = &unit->attempt.output;
	int ends[2], err;

	if (unit->module->output == OUTPUT_PIPE)
		return channel_pipe(unit, output, on_output, write_end);
	err = terminal_open(ends);
	if (!err)
		return channel_take(unit, output, on_output, ends, write_end);
	console_say(
		"%s: its output is a pipe, and may come late, as there is no pseudo-terminal: %s",
		unit->module->name, err == -ENOSPC ? "raise kernel.pty.max" : strerror(-err));
	return channel_pipe(unit, output, on_output, write_end);
}

static int open_channels(struct unit *unit, struct launch *launch)
{
	struct attempt *attempt = &unit->attempt;
	int fd = notify_open(launch->notify);

	if (fd < 0)
		return fd;
	attempt->notify.fd = fd;
	return open_output(unit, &launch->output) ?:
		       channel_pipe(unit, &attempt->reports, on_report, &launch->reports);
}

int attempt_open(struct unit *unit)
{
	struct launch launch = {
		.module = unit->module,
		.files = unit->supervisor->files,
		.state = unit->supervisor->state,
		.output = -1,
		.reports = -1,
		.stored = -1,
	};
	int ret;

	unit->attempt = (struct attempt){ .reports.fd = -1, .output.fd = -1, .notify.fd = -1 };
	ret = open_channels(unit, &launch)	   ?:
		      store_pass_on(unit, &launch) ?:
		      spawner_start_keeper(&unit->supervisor->spawner, &launch);
	if (launch.output >= 0)
		close(launch.output);
	if (launch.reports >= 0)
		close(launch.reports);
	if (launch.stored >= 0)
		close(launch.stored);
	free(launch.stored_names);
	if (ret < 0)
		return ret;
	unit->attempt.keeper = ret;
	return 0;
}

/*
 * Normally the keeper has already closed its last fd, so waitpid() does not block. The exception is
 * a supervisor that gives up while modules are still running.
 */
static void reap_keeper(struct attempt *attempt)
{
	int status = SIGKILL;

	attempt_signal_keeper(attempt, KEEPER_KILL);
	waitpid(attempt->keeper, &status, 0);
	attempt->keeper = 0;
	if (attempt->exited)
		return;
	attempt->status = status;
	if (attempt->pid && WIFSIGNALED(status))
		kill(-attempt->pid, SIGKILL);
}

void attempt_close(struct unit *unit)
{
	struct attempt *attempt = &unit->attempt;

	if (attempt->keeper) {
		reap_keeper(attempt);
		output_drain(unit);
	}
	attempt->pid = 0;
	emstar_event_destroy(attempt->device);
	emstar_event_destroy(attempt->recheck);
	channel_close(&attempt->notify);
	channel_close(&attempt->output);
	channel_close(&attempt->reports);
}

void attempt_signal_keeper(const struct attempt *attempt, enum keeper_signal signo)
{
	if (!attempt->keeper)
		return;
	kill(attempt->keeper, (int)signo);
	kill(attempt->keeper, SIGCONT);
}
