// SPDX-License-Identifier: MIT

#include <sys/stat.h>
#include <time.h>

#include "node_times.h"

/* The clocks are read one after the other, so a shorter delay cannot be told from none. */
#define DELAY_MIN EMSTAR_MS(1)

static int64_t to_monotonic(struct timespec time)
{
	int64_t now = emstar_now();
	struct timespec day;

	/* Being held up between the two can only make the result earlier. */
	clock_gettime(CLOCK_REALTIME, &day);
	return now - EMSTAR_SEC(day.tv_sec - time.tv_sec) - (day.tv_nsec - time.tv_nsec);
}

/* Reading a device does not change its access time. */
int64_t find_creation(struct emstar_client *client)
{
	struct stat node = {};

	fstat(emstar_client_get_fd(client), &node);
	return to_monotonic(node.st_atim);
}

void measure_delay(struct emstar_client *client, int64_t *delay)
{
	const struct emstar_dev_info *info = emstar_client_get_info(client);
	uint64_t sequence = info->sequence;
	struct stat node;

	if (fstat(emstar_client_get_fd(client), &node) ||
	    emstar_client_get_info(client)->sequence != sequence)
		return;
	if (__builtin_sub_overflow(to_monotonic(node.st_mtim), info->time, delay) ||
	    *delay < DELAY_MIN)
		*delay = 0;
}
