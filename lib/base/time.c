// SPDX-License-Identifier: MIT
/* The monotonic time, and addition of times that saturates at EMSTAR_FOREVER. */
#include <time.h>

#include <emstar/base.h>

int64_t emstar_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return EMSTAR_SEC(now.tv_sec) + now.tv_nsec;
}

int64_t emstar_time_add(int64_t time, int64_t duration)
{
	int64_t sum;

	return __builtin_add_overflow(time, duration, &sum) ? EMSTAR_FOREVER : sum;
}
