// SPDX-License-Identifier: MIT
/*
 * A full trace is thinned. Time is cut into slices, and each keeps only its first, lowest, highest
 * and last points. Those draw the same picture as all the points, if a slice is no wider than a
 * column. The width of a slice is a power of two, so that later slices are unions of earlier ones.
 */

#include <string.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "trace.h"

#define POINTS_MAX 16384
/* With four points in each, the slices fill half of the trace. */
#define SLICES_MAX (POINTS_MAX / 8)

static void append(struct trace *trace, int64_t time, long double value, bool joined)
{
	if (trace->count)
		time = MAX(time, trace->points[trace->count - 1].time);
	trace->points[trace->count++] = (struct point){ value, time, joined };
}

/* Returns the logarithm of the least width at which @count slices cover @span. */
static int slice_shift(uint64_t span, size_t count)
{
	int shift = 0;

	while (span >> shift > count)
		shift++;
	return shift;
}

/* Moves what is kept of the points from @first to @last down to @to, and returns its end. */
static struct point *thin_slice(struct point *to, struct point *first, struct point *last)
{
	const struct point *low = first, *high = first;
	bool joined = true;

	for (const struct point *point = first; point <= last; point++) {
		low = point->value < low->value ? point : low;
		high = point->value > high->value ? point : high;
	}
	for (const struct point *point = first; point <= last; point++) {
		joined &= point->joined;
		if (point != first && point != low && point != high && point != last)
			continue;
		*to++ = (struct point){ point->value, point->time, joined };
		joined = true;
	}
	return to;
}

static void thin(struct trace *trace, int shift)
{
	struct point *first = trace->points, *to = first, *end = first + trace->count;

	for (struct point *last = first; last < end; last++) {
		if (last + 1 < end && last[1].time >> shift == first->time >> shift)
			continue;
		to = thin_slice(to, first, last);
		first = last + 1;
	}
	trace->count = to - trace->points;
}

/* Keeps the last point before @from, since a line may lead from it into the picture. */
static void forget_before(struct trace *trace, int64_t from)
{
	size_t first = 0;

	while (first + 1 < trace->count && trace->points[first + 1].time < from)
		first++;
	trace->count -= first;
	memmove(trace->points, trace->points + first, trace->count * sizeof(*trace->points));
}

/* Makes room for two more points. */
static void make_room(struct trace *trace, int64_t from)
{
	uint64_t span;

	if (!trace->points)
		trace->points = new_array(POINTS_MAX, sizeof(*trace->points));
	if (trace->count + 2 <= POINTS_MAX)
		return;
	forget_before(trace, from);
	if (trace->count <= POINTS_MAX / 2)
		return;
	span = trace->points[trace->count - 1].time - trace->points[1].time;
	thin(trace, slice_shift(span, SLICES_MAX));
}

static void hold_until(struct trace *trace, int64_t time)
{
	if (trace->open && trace->held)
		append(trace, time, trace->points[trace->count - 1].value, true);
}

void trace_add(struct trace *trace, int64_t time, long double value, bool held, int64_t keep_from)
{
	make_room(trace, keep_from);
	hold_until(trace, time);
	append(trace, time, value, trace->open);
	trace->open = true;
	trace->held = held;
}

void trace_break(struct trace *trace, int64_t time, int64_t keep_from)
{
	make_room(trace, keep_from);
	hold_until(trace, time);
	trace->open = false;
}

/* Moves the first point along its line to @from, or drops it if it has no line. */
static void clip_start(struct trace *trace, int64_t from)
{
	struct point *out = trace->points, *in = out + 1;

	if (!trace->count || out->time >= from)
		return;
	if (trace->count > 1 && in->joined) {
		out->value += (in->value - out->value) * (from - out->time) /
			      (in->time - out->time);
		out->time = from;
	} else {
		memmove(out, in, --trace->count * sizeof(*out));
	}
}

struct trace trace_view(const struct trace *trace, int64_t from, int64_t to, size_t columns)
{
	struct trace view = *trace;

	view.points = new_array(trace->count + 1, sizeof(*view.points));
	if (trace->count)
		memcpy(view.points, trace->points, trace->count * sizeof(*view.points));
	hold_until(&view, to);
	forget_before(&view, from);
	clip_start(&view, from);
	view.points[0].joined = false;
	thin(&view, slice_shift(to - from, 2 * columns));
	return view;
}

bool trace_is_isolated(const struct trace *trace, size_t i)
{
	const struct point *first = &trace->points[i], *end = trace->points + trace->count;

	for (const struct point *next = first + 1; !first->joined && next < end && next->joined;
	     next++)
		if (next->time != first->time || next->value != first->value)
			return false;
	return !first->joined;
}

void trace_release(struct trace *trace)
{
	free(trace->points);
}
