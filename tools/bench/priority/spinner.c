// SPDX-License-Identifier: MIT
/*
 * Calls through a chain of servers, while a thread of lower real-time priority spins. Each round
 * starts with the servers asleep, and makes its calls one straight after another. So the work that
 * a server has left when it loses its lent priority is a part of the next call's cost.
 */

#include <semaphore.h>
#include <stdatomic.h>

#include "priority.h"

#define SPINNER_PRIORITY 10
#define SPIN EMSTAR_MS(200)
#define ROUNDS 20
#define CALLS 50
/* A round in which the spinner takes all its time is long to emulate. */
#define MOST_FULL_SPINS 3

static struct {
	sem_t start, started;
	atomic_bool is_wanted, has_run_out;
} * spinner;

/* Reading the clock is slow to emulate, so the spinner does it seldom. */
static void spin(void)
{
	take_priority(SPINNER_PRIORITY);
	ready();
	while (!sem_wait(&spinner->start)) {
		int64_t end = emstar_now() + SPIN;

		check(!sem_post(&spinner->started));
		while (spinner->is_wanted && emstar_now() < end)
			for (int i = 0; i < 10000 && spinner->is_wanted; i++)
				;
		spinner->has_run_out = spinner->is_wanted;
	}
}

/* Returns whether the spinner ran out, after which no call would have been disturbed. */
static bool run_round(struct emstar_client *client, struct costs *costs)
{
	/* The servers go to sleep, and the kernel has no cause to throttle real-time threads. */
	sleep_for(EMSTAR_SEC(1));
	spinner->has_run_out = false;
	spinner->is_wanted = true;
	if (trial.is_disturbed)
		check(!sem_post(&spinner->start) && !sem_wait(&spinner->started));
	for (long i = 0; i < CALLS && !spinner->has_run_out; i++)
		timed_call(client, i, costs);
	spinner->is_wanted = false;
	return spinner->has_run_out;
}

void measure_beside_spinner(void)
{
	struct costs warming = {}, costs = {};
	struct emstar_client *client;

	spinner = share(sizeof(*spinner));
	check(!sem_init(&spinner->start, true, 0) && !sem_init(&spinner->started, true, 0));
	spawn(spin);
	for (long i = 0; i < trial.size; i++)
		start_server(i, NULL);
	client = open_server(trial.size - 1);
	take_priority(CLIENT_PRIORITY);
	while (warming.count < CALLS)
		timed_call(client, 0, &warming);

	for (int round = 0, full_spins = 0; round < ROUNDS && full_spins < MOST_FULL_SPINS; round++)
		full_spins += run_round(client, &costs);
	print_costs(&costs);
}
