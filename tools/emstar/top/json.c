// SPDX-License-Identifier: MIT
/* Prints the activity of a mount for "emstar top --json". */

#include "../held.h"
#include "cli/alloc.h"
#include "cli/json.h"
#include "top.h"

static void set_rate(struct json_object *json, const char *key, double rate)
{
	char text[32];

	snprintf(text, sizeof(text), "%.6g", rate);
	json_set(json, key, must(json_object_new_double_s(rate, text)));
}

static struct json_object *add_array(struct json_object *json, const char *key)
{
	struct json_object *array = must(json_object_new_array());

	json_set(json, key, array);
	return array;
}

static struct json_object *process_at(const char *device, pid_t pid, const char *comm,
				      const char *module)
{
	struct json_object *json = must(json_object_new_object());

	json_set(json, "device", json_name(device));
	json_set_process(json, pid, comm, module);
	return json;
}

static struct json_object *entry_as_json(const struct device_activity *entry)
{
	struct json_object *json = json_device(entry->row, "");

	set_rate(json, "updates_per_s", entry->rates.updates);
	set_rate(json, "requests_per_s", entry->rates.requests);
	set_rate(json, "failures_per_s", entry->rates.failures);
	set_rate(json, "lost_per_s", entry->rates.lost);
	json_set_bool(json, "stale", entry->stale);
	json_set(json, "state", json_name(proc_state_name(entry->owner_state)));
	return json;
}

static struct json_object *hop_as_json(const struct stall *hop)
{
	const struct emstar_request_row *row = hop->oldest;
	struct json_object *json = process_at(row->name, row->owner_pid, row->owner_comm,
					      row->owner_module);

	json_set(json, "state", json_name(proc_state_name(hop->owner_state)));
	return json;
}

static struct json_object *stall_as_json(const struct stall *stall)
{
	const struct emstar_request_row *row = stall->oldest;
	struct json_object *json = process_at(row->name, row->pid, row->comm, row->module);
	struct json_object *chain;

	json_set_number(json, "requests", stall->count);
	json_set_number(json, "delivered", stall->delivered);
	json_set_optional(json, "age_ns", row->age);
	json_set_optional(json, "left_ns", stall_time_left(stall));
	chain = add_array(json, "chain");
	for (; stall; stall = stall->next)
		json_push(chain, hop_as_json(stall));
	return json;
}

static struct json_object *real_time_as_json(const struct server_priority *server)
{
	const struct emstar_request_row *row = server->urgent;
	struct json_object *json = must(json_object_new_object()), *caller = NULL;

	json_set_process(json, server->device->pid, server->device->comm, server->device->module);
	json_set_number(json, "priority", server->own);
	json_set_optional(json, "boost", server->boost);
	if (row) {
		caller = process_at(row->name, row->pid, row->comm, row->module);
		json_set_number(caller, "priority", row->priority);
	}
	json_set(json, "caller", caller);
	return json;
}

static struct json_object *lossy_as_json(const struct emstar_connection_row *row)
{
	struct json_object *json = process_at(row->name, row->pid, row->comm, row->module);

	json_set_number(json, "lost", row->lost);
	return json;
}

static void add_readers(struct json_object *array, const struct emstar_listing *connections)
{
	const struct emstar_connection_row *row;

	for (size_t i = 0; (row = emstar_listing_connection(connections, i)); i++) {
		struct json_object *json;

		if (!row->buffers)
			continue;
		json = must(json_object_new_object());
		json_set(json, "device", json_name(row->name));
		json_set_reader(json, row);
		json_push(array, json);
	}
}

void top_print_json(const struct activity *activity)
{
	struct json_object *json = must(json_object_new_object());
	struct json_object *array;

	json_set_number(json, "time_ns", activity->time);
	json_set(json, "refusals", refusals_as_json(&activity->refusals));
	array = add_array(json, "waiting");
	for (size_t i = 0; i < activity->nr_stalls; i++)
		json_push(array, stall_as_json(&activity->stalls[i]));
	array = add_array(json, "losing");
	for (size_t i = 0; i < activity->nr_lossy; i++)
		json_push(array, lossy_as_json(&activity->lossy[i]));
	array = add_array(json, "real_time");
	for (size_t i = 0; i < activity->nr_real_time; i++)
		json_push(array, real_time_as_json(&activity->real_time[i]));
	add_readers(add_array(json, "readers"), activity->connections);
	array = add_array(json, "devices");
	for (size_t i = 0; i < activity->nr_entries; i++)
		json_push(array, entry_as_json(&activity->entries[i]));
	print_json(json);
}
