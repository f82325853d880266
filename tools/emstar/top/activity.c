// SPDX-License-Identifier: MIT
/* What top knows: samples of a mount's lists, and what follows from comparing them. */

#include <math.h>
#include <string.h>

#include "activity.h"
#include "cli/alloc.h"

/* A device has a pace after this many beats, and is stale when it has missed this many updates. */
#define PACE_BEATS 3
#define STALE_PERIODS 5
#define STALE_LEAST EMSTAR_SEC(1)

static int read_list(struct emstar_listing **listing, int kind)
{
	return *listing ? emstar_listing_update(*listing) :
			  emstar_listing_open(NULL, kind, listing);
}

static int compare_instances(const void *left, const void *right)
{
	const struct gauge *a = left, *b = right;

	return (a->instance > b->instance) - (a->instance < b->instance);
}

/* The higher, the nearer to the top of the screen */
static int trouble(const struct gauge *gauge)
{
	if (proc_is_halted(gauge->owner_state))
		return 2;
	return gauge->stale || gauge->rates.lost > 0 || gauge->rates.failures > 0;
}

static int compare_troubles(const void *left, const void *right)
{
	const struct gauge *a = left, *b = right;

	return trouble(b) - trouble(a) ?: strcmp(a->row->name, b->row->name);
}

static int compare_losses(const void *left, const void *right)
{
	const struct emstar_connection_row *a = left, *b = right;

	return (a->lost < b->lost) - (a->lost > b->lost) ?: strcmp(a->name, b->name);
}

static double rate(uint64_t before, uint64_t after, double seconds)
{
	return (after > before ? after - before : 0) / seconds;
}

static struct rates rates_between(struct counters before, struct counters after, double seconds)
{
	return (struct rates){
		.updates = rate(before.updates, after.updates, seconds),
		.requests = rate(before.requests, after.requests, seconds),
		.failures = rate(before.failures, after.failures, seconds),
		.lost = rate(before.lost, after.lost, seconds),
	};
}

/* Counting starts at the first update that we see happen, since any pause may lie before it. */
static struct pace next_pace(const struct gauge *old, const struct emstar_device_row *row,
			     int64_t now)
{
	struct pace pace = old->pace;

	if (row->updates == old->counters.updates)
		return pace;
	if (!pace.beats++) {
		pace.since = now - row->age;
		pace.updates = row->updates;
	}
	return pace;
}

static bool is_stale(const struct activity *activity, const struct gauge *gauge)
{
	const struct pace *pace = &gauge->pace;
	int64_t age = gauge->row->age, period;

	if (activity->max_age)
		return age > activity->max_age;
	if (pace->beats < PACE_BEATS)
		return false;
	period = (activity->time - age - pace->since) /
		 (int64_t)(gauge->counters.updates - pace->updates);
	return age > STALE_LEAST && age > STALE_PERIODS * period;
}

/* The activity still has the gauges of @seconds ago, in order of instance. */
static struct gauge measure(const struct activity *activity, const struct emstar_device_row *row,
			    double seconds)
{
	static const struct gauge unborn;
	const struct gauge *old = NULL;
	struct gauge gauge = {
		.row = row,
		.instance = row->instance,
		.counters = { row->updates, row->requests, row->failures, row->lost },
	};

	if (activity->gauges)
		old = bsearch(&gauge, activity->gauges, activity->nr_gauges, sizeof(gauge),
			      compare_instances);
	old = old ?: &unborn;
	gauge.rates = rates_between(old->counters, gauge.counters, seconds);
	if (old != &unborn)
		gauge.pace = next_pace(old, row, activity->time);
	gauge.stale = is_stale(activity, &gauge);
	return gauge;
}

static void gather_gauges(struct activity *activity, double seconds)
{
	size_t count = emstar_listing_count(activity->devices);
	struct gauge *all = new_array(count, sizeof(*all));

	if (activity->gauges)
		qsort(activity->gauges, activity->nr_gauges, sizeof(*all), compare_instances);
	for (size_t i = 0; i < count; i++) {
		const struct emstar_device_row *row = emstar_listing_device(activity->devices, i);
		bool same_owner = i && all[i - 1].row->pid == row->pid;

		all[i] = measure(activity, row, seconds);
		all[i].owner_state = same_owner ? all[i - 1].owner_state :
						  proc_read(row->pid).state;
	}
	qsort(all, count, sizeof(*all), compare_troubles);

	free(activity->gauges);
	activity->gauges = all;
	activity->nr_gauges = count;
}

static void gather_laggards(struct activity *activity)
{
	size_t nr_connections = emstar_listing_count(activity->connections), count = 0;
	struct emstar_connection_row *all = new_array(nr_connections, sizeof(*all));

	for (size_t i = 0; i < nr_connections; i++) {
		all[count] = *emstar_listing_connection(activity->connections, i);
		count += all[count].lost > 0;
	}
	qsort(all, count, sizeof(*all), compare_losses);

	free(activity->laggards);
	activity->laggards = all;
	activity->nr_laggards = count;
}

int activity_sample(struct activity *activity)
{
	int64_t now = emstar_now();
	double seconds = activity->time ? (double)(now - activity->time) / EMSTAR_SEC(1) : NAN;
	int err = read_list(&activity->devices, EMSTAR_LISTING_DEVICES);

	err = err ?: read_list(&activity->requests, EMSTAR_LISTING_REQUESTS);
	err = err ?: read_list(&activity->connections, EMSTAR_LISTING_CONNECTIONS);
	if (err)
		return err;

	activity->time = now;
	gather_gauges(activity, seconds);
	gather_laggards(activity);
	free(activity->stalls);
	activity->stalls = stalls_find(activity->requests, now, &activity->nr_stalls);
	return 0;
}

void activity_release(struct activity *activity)
{
	free(activity->laggards);
	free(activity->stalls);
	free(activity->gauges);
	emstar_listing_close(activity->requests);
	emstar_listing_close(activity->connections);
	emstar_listing_close(activity->devices);
}
