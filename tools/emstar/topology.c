// SPDX-License-Identifier: MIT
/* Turns the lists of devices and connections into a graph of processes. */

#include <string.h>

#include "cli/alloc.h"
#include "topology.h"

static int compare_processes(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return a->pid - b->pid;
}

static int compare_served(const void *left, const void *right)
{
	const struct served_device *a = left, *b = right;

	return compare_processes(a->owner, b->owner) ?: strcmp(a->device, b->device);
}

static int compare_needs(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	return compare_processes(a->client, b->client) ?: strcmp(a->device, b->device);
}

static struct process *find_process(const struct topology *topology, pid_t pid)
{
	return bsearch(&(struct process){ .pid = pid }, topology->processes, topology->nr_processes,
		       sizeof(struct process), compare_processes);
}

static struct process make_process(pid_t pid, const char *comm)
{
	return (struct process){ .pid = pid, .comm = pid ? comm : "" };
}

/* The lists are read one after the other, so each may name processes that the other does not. */
static void gather_processes(struct topology *topology)
{
	size_t nr_connections = emstar_listing_count(topology->connections);
	size_t nr_devices = emstar_listing_count(topology->devices);
	struct process *all = new_array(nr_devices + 2 * nr_connections, sizeof(*all));
	size_t count = 0;

	for (size_t i = 0; i < nr_devices; i++) {
		const struct emstar_device_row *row = emstar_listing_device(topology->devices, i);

		all[count++] = make_process(row->pid, row->comm);
	}
	for (size_t i = 0; i < nr_connections; i++) {
		const struct emstar_connection_row *row =
			emstar_listing_connection(topology->connections, i);

		all[count++] = make_process(row->pid, row->comm);
		all[count++] = make_process(row->owner_pid, row->owner_comm);
	}

	qsort(all, count, sizeof(*all), compare_processes);
	for (size_t i = 0; i < count; i++)
		if (!i || all[i].pid != all[topology->nr_processes - 1].pid)
			all[topology->nr_processes++] = all[i];
	topology->processes = all;
}

static void gather_served(struct topology *topology)
{
	size_t count = emstar_listing_count(topology->devices);
	struct served_device *all = new_array(count, sizeof(*all));

	for (size_t i = 0; i < count; i++) {
		const struct emstar_device_row *row = emstar_listing_device(topology->devices, i);

		all[i] = (struct served_device){ find_process(topology, row->pid), row->name };
	}

	qsort(all, count, sizeof(*all), compare_served);
	for (size_t i = 0; i < count; i++)
		if (!all[i].owner->nr_served++)
			all[i].owner->served = &all[i];
	topology->served = all;
}

/*
 * Needs are added in sorted order, so duplicates are adjacent. They are merged, and the array is
 * compacted in place.
 */
static void add_need(struct topology *topology, struct need need)
{
	struct need *next = &topology->needs[topology->nr_needs];

	if (!need.passive)
		need.owner->needed = true;
	if (topology->nr_needs && !compare_needs(next - 1, &need)) {
		next[-1].connections++;
		next[-1].passive &= need.passive;
		return;
	}
	*next = need;
	topology->nr_needs++;
	if (!need.client->nr_needs++)
		need.client->needs = next;
}

static void gather_needs(struct topology *topology)
{
	size_t count = emstar_listing_count(topology->connections);

	topology->needs = new_array(count, sizeof(*topology->needs));
	for (size_t i = 0; i < count; i++) {
		const struct emstar_connection_row *row =
			emstar_listing_connection(topology->connections, i);

		topology->needs[i] = (struct need){
			.client = find_process(topology, row->pid),
			.owner = find_process(topology, row->owner_pid),
			.device = row->name,
			.connections = 1,
			.passive = !row->edge,
		};
	}

	qsort(topology->needs, count, sizeof(*topology->needs), compare_needs);
	for (size_t i = 0; i < count; i++)
		add_need(topology, topology->needs[i]);
}

int topology_read(struct topology *topology)
{
	int err;

	*topology = (struct topology){};
	err = emstar_listing_open(NULL, EMSTAR_LISTING_DEVICES, &topology->devices);
	if (!err)
		err = emstar_listing_open(NULL, EMSTAR_LISTING_CONNECTIONS, &topology->connections);
	if (err)
		return err;

	gather_processes(topology);
	gather_served(topology);
	gather_needs(topology);
	return 0;
}

void topology_release(struct topology *topology)
{
	free(topology->needs);
	free(topology->served);
	free(topology->processes);
	emstar_listing_close(topology->connections);
	emstar_listing_close(topology->devices);
}
