/* SPDX-License-Identifier: MIT */
/* The parts of "emstar plot": two ways to fill a dataset, and two ways to draw it. */
#ifndef RECORD_PLOT_PLOT_H
#define RECORD_PLOT_PLOT_H

#include "cli/table.h"
#include "figure.h"

/* In place of an exit status: the user has left the live view, and wants no last picture. */
#define PLOT_QUIT (-2)

/**
 * struct live_options - how to read devices
 * @timeout: how long, or EMSTAR_FOREVER
 * @window: how much time to keep, or 0 for all
 * @backlog: how many of the records that a stream has already are read
 * @on_screen: show the dataset as it fills
 */
struct live_options {
	int64_t timeout;
	int64_t window;
	uint64_t backlog;
	bool on_screen;
};

/* The two functions that read print the cause of a failure, and return an exit status. */
int plot_read_live(struct dataset *dataset, const struct live_options *options);

/* Reads from @dataset->from to @dataset->to. A damaged file sets *@damaged, and is no failure. */
int plot_read_file(struct dataset *dataset, const char *path, bool *damaged);

/*
 * Returns the picture as lines of text, which the caller frees. Unless it @may_scroll, it has no
 * more lines than @size. If it cannot fit, it returns NULL, and sets *@size to what it needs.
 */
char *plot_draw_text(const struct figure *figure, struct extent *size, bool may_scroll);

#define SVG_WIDTH 960

void plot_draw_svg(const struct figure *figure, FILE *to);

#endif
