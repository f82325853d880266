/* SPDX-License-Identifier: MIT */
/* Chooses the range of an axis and its round ticks, and labels them. */
#ifndef RECORD_PLOT_AXIS_H
#define RECORD_PLOT_AXIS_H

#include <emstar/base.h>

/**
 * struct axis - a range with ticks at the multiples of a step
 * @low: where it starts
 * @high: where it ends, which is above @low
 * @step: 1, 2 or 5 times a power of ten
 * @first: the first tick
 * @ticks: how many there are
 * @unit: follows each label
 */
struct axis {
	long double low;
	long double high;
	long double step;
	long double first;
	int ticks;
	const char *unit;
};

struct label {
	char text[40];
};

/* Covers @low to @high in about @steps or fewer. If @whole, the ticks are integers. */
struct axis axis_for_values(long double low, long double high, int steps, bool whole);

/* Widens @axis so that each tick is in the middle of one of @rows, unless that wastes many. */
void axis_fit_rows(struct axis *axis, int rows);

/* Covers exactly the nanoseconds from @from to @to, in a unit that suits their span. */
struct axis axis_for_times(int64_t from, int64_t to, int steps);

long double axis_tick(const struct axis *axis, int i);
struct label axis_label(const struct axis *axis, int i);

/* Returns the length of the longest label. */
int axis_label_width(const struct axis *axis);

/* Returns where @value is, from 0 at the low end to 1 at the high end. */
double axis_position(const struct axis *axis, long double value);

#endif
