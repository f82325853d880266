/* SPDX-License-Identifier: MIT */
/* Draws the lines of one panel on a grid of characters, with Braille dots or in ASCII. */
#ifndef RECORD_PLOT_GRID_H
#define RECORD_PLOT_GRID_H

#include <stdio.h>

#include "figure.h"

/* What the terminal can show */
struct terminal_style {
	bool unicode;
	bool colour;
};

/* Returns a grid with the lines of @panel, for the caller to free(). It borrows its arguments. */
struct grid *grid_draw(const struct figure *figure, const struct panel *panel,
		       const struct axis *axis, int columns, int rows);

/* Returns the row that shows @value. The top row is 0. */
int grid_row(const struct grid *grid, long double value);

/* Returns the column of a grid of @columns that shows @x, which runs from 0 to 1. */
int grid_column(int columns, double x);

/* It prints no newline. */
void grid_print_row(const struct grid *grid, int row, struct terminal_style style, FILE *to);

/* @series_index counts within the panel, and chooses the colour and the symbol. */
void print_symbol(int series_index, struct terminal_style style, FILE *to);

#endif
