/* SPDX-License-Identifier: MIT */
/* Arranges a dataset in panels, with legends and notes, for terminal.c and svg.c to draw. */
#ifndef RECORD_PLOT_FIGURE_H
#define RECORD_PLOT_FIGURE_H

#include "axis.h"
#include "dataset.h"

/**
 * struct line - a series, as it is drawn
 * @series: the series
 * @trace: its points within the picture
 * @low: the lowest of their values
 * @high: the highest
 */
struct line {
	const struct series *series;
	struct trace trace;
	long double low;
	long double high;
};

/* The lines that have one unit. Booleans have a panel of their own. */
struct panel {
	const char *unit;
	bool boolean;
	struct line lines[SERIES_MAX];
	int nr_lines;
};

/**
 * struct figure - what a picture shows
 * @dataset: borrowed
 * @panels: from the top down
 * @nr_panels: how many
 * @from: the time of the left edge
 * @to: that of the right edge, which is later
 * @has_points: there is something to draw
 * @notes: lines of printable text, about losses and absent devices
 */
struct figure {
	const struct dataset *dataset;
	struct panel panels[SERIES_MAX];
	int nr_panels;
	int64_t from;
	int64_t to;
	bool has_points;
	struct emstar_buf *notes;
};

/* @columns is how many points can be told apart across the picture. */
struct figure *figure_new(const struct dataset *dataset, size_t columns);
void figure_free(struct figure *figure);

struct axis figure_time_axis(const struct figure *figure, int steps);

/* Returns where @time is, from 0 at the left edge to 1 at the right. */
double figure_position(const struct figure *figure, int64_t time);

struct axis panel_axis(const struct panel *panel, int steps);

/*
 * Returns the printable name of @line with its range, or with its newest value in a sliding dataset.
 * The caller frees it.
 */
char *figure_legend(const struct figure *figure, const struct line *line);

/*
 * Chooses where line @i of @panel gets the marks that tell it from the others. There are @count
 * such places, and this gives number @n. Returns false if the line is not there at that time.
 */
bool panel_mark(const struct panel *panel, int i, int n, int count, struct point *mark);

#endif
