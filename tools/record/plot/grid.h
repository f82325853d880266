/* SPDX-License-Identifier: MIT */
/* A grid of characters to draw lines on, with Braille dots or in ASCII. */
#ifndef RECORD_PLOT_GRID_H
#define RECORD_PLOT_GRID_H

#include <stdio.h>

#include <emstar/base.h>

/* What the terminal can show */
struct terminal_style {
	bool unicode;
	bool colour;
};

/* From 0 to 1, rightwards and upwards */
struct position {
	double x;
	double y;
};

struct grid;

struct grid *grid_new(int columns, int rows, struct terminal_style style);
void grid_free(struct grid *grid);

/* @series_index counts within the panel, and chooses the colour and the symbol. */
void grid_line(struct grid *grid, int series_index, struct position from, struct position to);
void grid_mark(struct grid *grid, int series_index, struct position at);

/* Returns the row that shows the height @y. The top row is 0. */
int grid_row(const struct grid *grid, double y);

/* Returns the column that shows @x, in a grid of @columns. */
int grid_column(int columns, double x);

/* It prints no newline. */
void grid_print_row(const struct grid *grid, int row, FILE *to);

void print_symbol(int series_index, struct terminal_style style, FILE *to);

#endif
