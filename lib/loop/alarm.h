/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LOOP_ALARM_H
#define EMSTAR_LOOP_ALARM_H

#include <time.h>

#include <emstar/loop.h>

/* A timerfd that wakes the loop at a given time on one clock. */
struct emstar_alarm {
	int fd;
	int64_t at; /* EMSTAR_FOREVER if it is off */
	bool expired; /* the fd stays readable until the alarm is set again */
};

int emstar_alarm_open(struct emstar_alarm *alarm, struct emstar_loop *loop, clockid_t clock);
void emstar_alarm_close(struct emstar_alarm *alarm);
void emstar_alarm_set(struct emstar_alarm *alarm, int64_t at);

#endif
