// SPDX-License-Identifier: MIT
/*
 * The loop's statistics of handler times. They are kept by event name, not in the events, so that
 * they outlast one-shot timers and tasks.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include <emstar/log.h>
#include <emstar/stats.h>

#include "base/memory.h"
#include "base/opts.h"
#include "loop/core.h"

#define MAX_NAMES 1024
/* With locked memory, the bytes that are set aside for rows: enough for about 200 names */
#define RESERVED_ROOM 16384
#define DEFAULT_SLOW EMSTAR_MS(100)

/* For "%" PRId64 ".%03d", which unlike %f does not depend on the locale. */
#define IN_MS(time) (time) / EMSTAR_MS(1), (int)((time) / EMSTAR_US(1) % 1000)

struct emstar_stats {
	int64_t slow;
	size_t len;
	struct emstar_stats_row *rows[MAX_NAMES + 1]; /* sorted; each name follows its row */
	size_t room_size, room_used;
	_Alignas(struct emstar_stats_row) char room[];
};

/* The index of the first row that is not before @name. */
static size_t lower_bound(const struct emstar_stats *stats, const char *name)
{
	size_t low = 0, high = stats->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(stats->rows[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct emstar_stats_row *find(const struct emstar_stats *stats, const char *name)
{
	size_t at = lower_bound(stats, name);

	return at < stats->len && !strcmp(stats->rows[at]->name, name) ? stats->rows[at] : NULL;
}

static struct emstar_stats_row *new_row(struct emstar_stats *stats, size_t name_size)
{
	size_t size = roundup(sizeof(struct emstar_stats_row) + name_size,
			      _Alignof(struct emstar_stats_row));

	if (size > stats->room_size - stats->room_used)
		return calloc(1, size);
	stats->room_used += size;
	return (struct emstar_stats_row *)(stats->room + stats->room_used - size);
}

static void free_row(struct emstar_stats *stats, struct emstar_stats_row *row)
{
	if ((uintptr_t)row - (uintptr_t)stats->room >= stats->room_size)
		free(row);
}

static struct emstar_stats_row *insert(struct emstar_stats *stats, const char *name)
{
	size_t size = strlen(name) + 1, at = lower_bound(stats, name);
	struct emstar_stats_row *row;

	row = stats->len <= MAX_NAMES ? new_row(stats, size) : NULL;
	if (!row)
		return NULL;
	row->name = memcpy(row + 1, name, size);
	for (size_t i = stats->len++; i > at; i--)
		stats->rows[i] = stats->rows[i - 1];
	stats->rows[at] = row;
	return row;
}

static void record(struct emstar_stats *stats, const char *name, int64_t time, int64_t delay)
{
	struct emstar_stats_row *row = find(stats, name);

	if (!row && stats->len >= MAX_NAMES) {
		name = "(others)";
		row = find(stats, name);
	}
	if (!row)
		row = insert(stats, name);
	if (!row)
		return;

	row->count++;
	row->total += time;
	if (time > row->worst)
		row->worst = time;
	if (delay > row->worst_delay)
		row->worst_delay = delay;
}

int emstar_stats_fire(struct emstar_event *event, int (*fire)(struct emstar_event *event))
{
	struct emstar_loop *loop = event->loop;
	int64_t delay = event->type == EMSTAR_TYPE_TIMER ? emstar_timer_lateness(event) : 0;
	int64_t start = emstar_loop_now(loop);
	int verdict = fire(event);
	int64_t time = emstar_loop_now(loop) - start;
	const char *name = emstar_event_get_name(event);

	/* The handler or the log's sink may have called emstar_stats_stop(). */
	if (loop->stats)
		record(loop->stats, name, time, delay);
	if (loop->stats && time > loop->stats->slow)
		emstar_log(EMSTAR_LOG_WARNING,
			   "%s: a handler held up the loop for %" PRId64 ".%03d ms", name,
			   IN_MS(time));
	return verdict;
}

int emstar_stats_start(struct emstar_loop *loop, const struct emstar_stats_opts *given)
{
	size_t room_size = emstar_should_reserve() ? RESERVED_ROOM : 0;
	struct emstar_stats_opts opts;
	struct emstar_stats *stats;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (!loop || opts.slow < 0)
		return -EINVAL;
	stats = calloc(1, sizeof(*stats) + room_size);
	if (!stats)
		return emstar_check_lock_limit(-ENOMEM);
	stats->room_size = room_size;
	stats->slow = opts.slow ? opts.slow : DEFAULT_SLOW;
	emstar_stats_stop(loop);
	loop->stats = stats;
	return 0;
}

void emstar_stats_stop(struct emstar_loop *loop)
{
	if (!loop || !loop->stats)
		return;
	for (size_t i = 0; i < loop->stats->len; i++)
		free_row(loop->stats, loop->stats->rows[i]);
	free(loop->stats);
	loop->stats = NULL;
}

const struct emstar_stats_row *emstar_stats_get(const struct emstar_loop *loop, size_t index)
{
	return loop->stats && index < loop->stats->len ? loop->stats->rows[index] : NULL;
}

const struct emstar_stats_row *emstar_stats_find(const struct emstar_loop *loop, const char *name)
{
	return loop->stats ? find(loop->stats, name) : NULL;
}

int emstar_stats_print(const struct emstar_loop *loop, struct emstar_buf *buf)
{
	const struct emstar_stats_row *row;

	emstar_buf_printf(buf, "%10s %12s %10s %10s  %s\n", "CALLS", "TOTAL", "WORST", "DELAY",
			  "NAME");
	for (size_t i = 0; (row = emstar_stats_get(loop, i)); i++) {
		emstar_buf_printf(buf,
				  "%10" PRIu64 " %8" PRId64 ".%03d %6" PRId64 ".%03d %6" PRId64
				  ".%03d  ",
				  row->count, IN_MS(row->total), IN_MS(row->worst),
				  IN_MS(row->worst_delay));
		for (const char *c = row->name; *c; c++)
			emstar_buf_append(buf, (unsigned char)*c < ' ' ? "?" : c, 1);
		emstar_buf_puts(buf, "\n");
	}
	return emstar_buf_error(buf);
}
