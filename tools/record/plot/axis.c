// SPDX-License-Identifier: MIT

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "axis.h"

/* A value that misses a tick by this share of a step, as 0.1f does, counts as on the tick. */
#define SLACK 1e-4L

static int exponent_of(long double value)
{
	return floorl(log10l(value) + 1e-9L);
}

static long double magnitude(const struct axis *axis)
{
	return fmaxl(fabsl(axis->low), fabsl(axis->high));
}

static long double round_step(long double least)
{
	long double power = powl(10, exponent_of(least)), factor = least / power - SLACK;

	return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static void place_ticks(struct axis *axis)
{
	long double first = ceill(axis->low / axis->step - SLACK);

	axis->first = first * axis->step;
	axis->ticks = floorl(axis->high / axis->step + SLACK) - first + 1;
}

/* Moves each end out to the next tick, if that is within @reach steps. */
static void extend(struct axis *axis, long double reach)
{
	long double low = floorl(axis->low / axis->step + SLACK) * axis->step;
	long double high = ceill(axis->high / axis->step - SLACK) * axis->step;

	if (axis->low - low <= reach * axis->step)
		axis->low = fminl(low, axis->low);
	if (high - axis->high <= reach * axis->step)
		axis->high = fmaxl(high, axis->high);
	place_ticks(axis);
}

struct axis axis_for_values(long double low, long double high, int steps, bool whole)
{
	struct axis axis = { low, high, .unit = "" };
	/* Ticks that were closer than this would have no exact values. */
	long double finest = fmaxl(magnitude(&axis) * LDBL_EPSILON, whole);

	if (high - low < finest || high == low) {
		long double margin = whole ? finest : fabsl(low) / 20 ?: 1;

		axis.low -= margin;
		axis.high += margin;
	}
	axis.step = round_step(fmaxl((axis.high - axis.low) / MAX(steps, 2), finest));
	extend(&axis, 0.5);
	if (axis.ticks < 2)
		extend(&axis, 1);
	return axis;
}

void axis_fit_rows(struct axis *axis, int rows)
{
	long double span = axis->high - axis->low;

	for (int per_step = (rows - 1) * axis->step / span + SLACK; per_step; per_step--) {
		long double row = axis->step / per_step;
		int below = ceill((axis->first - axis->low) / row - SLACK);
		int above = ceill((axis->high - axis->first) / row - SLACK);
		int spare = rows - 1 - below - above;

		if (spare > (rows - 1) / 5)
			return;
		if (spare < 0)
			continue;
		below += spare / 2;
		axis->low = axis->first - below * row;
		axis->high = axis->first + (rows - 1 - below) * row;
		place_ticks(axis);
		return;
	}
}

struct axis axis_for_times(int64_t from, int64_t to, int steps)
{
	bool hours = to - from >= EMSTAR_SEC(5 * 3600), minutes = to - from >= EMSTAR_SEC(600);
	long double unit = hours ? 3600e9L : minutes ? 60e9L : 1e9L;
	struct axis axis = { from / unit, to / unit, .unit = hours ? "h" : minutes ? "m" : "s" };

	axis.step = round_step((axis.high - axis.low) / MAX(steps, 2));
	place_ticks(&axis);
	return axis;
}

long double axis_tick(const struct axis *axis, int i)
{
	long double tick = axis->first + i * axis->step;

	return fabsl(tick) < axis->step / 2 ? 0 : tick;
}

/* An exponent is used only if it saves room. */
struct label axis_label(const struct axis *axis, int i)
{
	int last = exponent_of(axis->step), first = MAX(exponent_of(magnitude(axis)), last);
	int plain_len = MAX(first, 0) + 1 + (last < 0 ? 1 - last : 0);
	long double tick = axis_tick(axis, i);
	struct label label;

	if (plain_len <= first - last + 7 || *axis->unit)
		snprintf(label.text, sizeof(label.text), "%.*Lf%s", MAX(-last, 0), tick,
			 axis->unit);
	else
		snprintf(label.text, sizeof(label.text), "%.*Lg", MIN(first - last + 1, 21), tick);
	return label;
}

int axis_label_width(const struct axis *axis)
{
	size_t width = 0;

	for (int i = 0; i < axis->ticks; i++)
		width = MAX(width, strlen(axis_label(axis, i).text));
	return width;
}

double axis_position(const struct axis *axis, long double value)
{
	return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}
