// SPDX-License-Identifier: MIT
/*
 * The loop waits for a time with a timerfd, not with a timeout. That way the back ends need not
 * handle time, an outer loop needs only one fd, and the kernel adds no timer slack.
 */
#include <sys/timerfd.h>
#include <unistd.h>

#include "loop/core.h"

static int on_expired(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct emstar_alarm *alarm = data;

	alarm->expired = true;
	return EMSTAR_RENEW;
}

int emstar_alarm_open(struct emstar_alarm *alarm, struct emstar_loop *loop, clockid_t clock)
{
	int err;

	alarm->at = EMSTAR_FOREVER;
	alarm->fd = timerfd_create(clock, TFD_CLOEXEC | TFD_NONBLOCK);
	if (alarm->fd < 0)
		return -errno;
	err = emstar_fd_add_internal(loop, alarm->fd, on_expired, alarm);
	if (err)
		emstar_alarm_close(alarm);
	return err;
}

void emstar_alarm_close(struct emstar_alarm *alarm)
{
	if (alarm->fd >= 0)
		close(alarm->fd);
	alarm->fd = -1;
}

/*
 * Whether the alarm's current setting is good enough for @at. Following a timeout that is postponed
 * in every round would cost a system call in each. So an alarm that is too early is left to expire
 * once, unless there is no time at all to wait for.
 */
static bool can_keep(const struct emstar_alarm *alarm, int64_t at)
{
	return !alarm->expired && (at == EMSTAR_FOREVER ? alarm->at == at : alarm->at <= at);
}

void emstar_alarm_set(struct emstar_alarm *alarm, int64_t at)
{
	struct itimerspec spec = { 0 };

	if (can_keep(alarm, at))
		return;
	if (at != EMSTAR_FOREVER) {
		int64_t seconds = at / EMSTAR_SEC(1);

		/* The clock itself ends where a 32-bit time_t does. */
		spec.it_value.tv_sec = seconds == (time_t)seconds ? seconds : INT32_MAX;
		spec.it_value.tv_nsec = at % EMSTAR_SEC(1);
	}
	timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &spec, NULL);
	alarm->at = at;
	alarm->expired = false;
}
