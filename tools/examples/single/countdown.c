// SPDX-License-Identifier: MIT
/* Counts down from 5 and exits, using the classic API. It needs no kernel module. */
#include <emstar/classic.h>

static int lift_off(void *data, int interval, g_event_t *event)
{
	puts("lift-off");
	exit(EXIT_SUCCESS);
}

static int count(void *data, int interval, g_event_t *event)
{
	int *left = data;

	printf("%d\n", *left);
	fflush(stdout);
	elog(LOG_DEBUG, "that took %d ms", interval);

	if (--*left > 2)
		return TIMER_RENEW;
	if (*left > 0)
		return TIMER_RENEW_MS(2 * interval); /* for suspense */
	if (g_timer_add(100, lift_off, NULL, NULL, NULL) < 0)
		exit(EXIT_FAILURE);
	return TIMER_DONE;
}

int main(int argc, char **argv)
{
	int left = 5;

	misc_init(&argc, argv, "countdown 1.0");
	if (argc > 1) {
		elog(LOG_ERR, "usage: countdown [--verbose] [--version]");
		return 2;
	}
	if (g_timer_add(100, count, &left, NULL, NULL) < 0) {
		elog(LOG_CRIT, "cannot add a timer: %s", strerror(errno));
		return 1;
	}
	g_main();
}
