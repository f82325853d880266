// SPDX-License-Identifier: MIT
/*
 * The kernel itself advances the position in the state file, in the system call that appends. So
 * wherever the importer is killed, the next one neither repeats nor omits a record.
 */

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "bridge/state_file.h"
#include "cli/output.h"
#include "records.h"

static_assert(sizeof(struct position) <= STATE_FILE_SIZE, "it must fit");

static bool is_stream(const struct import *import)
{
	return import->server && import->position && import->entry.info.kind == EMSTAR_STREAM;
}

void records_flush(struct import *import)
{
	if (!is_stream(import))
		return;
	emstar_server_flush(import->server);
	import->next = import->position->next;
}

/*
 * After a power cut the exporter's file may lack the newest count, so a new boot can use numbers
 * again. None of its records can have been appended before. A position beyond the end means that
 * the exporter's file has been replaced by an older one, and that the present device is new.
 */
static uint64_t find_next(const struct position *position, const struct numbering *numbering,
			  uint64_t end)
{
	if (position->series != numbering->series)
		return numbering->first;
	if (position->boot != numbering->boot)
		return MIN(position->next, numbering->boot_first);
	return position->next <= end ? position->next : numbering->base + 1;
}

void records_resume(struct import *import, const struct numbering *numbering, uint64_t end)
{
	struct position *position = import->position;

	records_flush(import);
	if (!position) {
		position = state_file_map(&import->importer->bridge.state, import->item.key);
		import->position = position;
	}
	import->next = numbering->series ? find_next(position, numbering, end) : 0;
	position->next = import->next;
	position->boot = numbering->boot;
	position->series = numbering->series;
}

static void declare_lost(struct import *import, uint64_t count)
{
	int err = emstar_server_skip(import->server, count);

	import->next = import->position->next;
	if (err) {
		say_ratelimited("%s: cannot count lost records: %s", import->name, strerror(-err));
		return;
	}
	import->importer->lost += count;
	health_touch(&import->importer->bridge.health);
}

void records_skip(struct import *import, uint64_t number)
{
	if (!is_stream(import) || number <= import->next)
		return;
	if (!import->next) {
		records_flush(import);
		import->next = import->position->next = number;
		return;
	}
	say_ratelimited("%s: %" PRIu64 " records were lost on the way", import->name,
			number - import->next);
	declare_lost(import, number - import->next);
}

static void append(struct import *import, const struct update *record)
{
	int err = emstar_server_queue_append(import->server, record->data, record->len,
					     record->time);

	if (!err) {
		import->next++;
		return;
	}
	say_ratelimited("dropped a message of %zu bytes for %s: %s", record->len, import->name,
			strerror(-err));
	declare_lost(import, 1);
}

void records_append(struct import *import, const struct update *record)
{
	uint64_t next;

	if (!is_stream(import))
		return;
	records_skip(import, record->sequence);
	next = import->next;
	if (record->sequence == next || !record->sequence)
		append(import, record);
	if (record->sequence)
		return;
	/* A record with no number takes none from those that follow. */
	records_flush(import);
	import->next = import->position->next = next;
}
