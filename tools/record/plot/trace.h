/* SPDX-License-Identifier: MIT */
/* The values of one series over time, in bounded memory. */
#ifndef RECORD_PLOT_TRACE_H
#define RECORD_PLOT_TRACE_H

#include <emstar/base.h>

/**
 * struct point - a corner of a line
 * @value: a long double, so that any 64-bit integer is exact on a 64-bit machine
 * @time: in nanoseconds
 * @joined: a line leads here from the point before
 */
struct point {
	long double value;
	int64_t time;
	bool joined;
};

/**
 * struct trace - points in the order of their times; it starts as zeros
 * @points: a step is two points with one time
 * @count: how many
 * @open: the next point will be joined to the last
 * @held: the last value holds until the next, or until the line is broken
 */
struct trace {
	struct point *points;
	size_t count;
	bool open;
	bool held;
};

/*
 * A @time before that of the last point counts as that time. If the trace is full, these drop the
 * points before @keep_from.
 */
void trace_add(struct trace *trace, int64_t time, long double value, bool held, int64_t keep_from);
void trace_break(struct trace *trace, int64_t time, int64_t keep_from);

/* Returns a copy of the part from @from to @to, with enough points for a picture of @columns. */
struct trace trace_view(const struct trace *trace, int64_t from, int64_t to, size_t columns);

/* Whether no line leads to point @i or from it, or only one of no length */
bool trace_is_isolated(const struct trace *trace, size_t i);

void trace_release(struct trace *trace);

#endif
