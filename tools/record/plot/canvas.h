/* SPDX-License-Identifier: MIT */
/* A grid of characters to draw lines on, with Braille dots or in ASCII. */
#ifndef RECORD_PLOT_CANVAS_H
#define RECORD_PLOT_CANVAS_H

#include <stdio.h>

#include <emstar/base.h>

/* What the terminal can show */
struct look {
	bool unicode;
	bool colour;
};

/* From 0 to 1, rightwards and upwards */
struct place {
	double x;
	double y;
};

struct canvas;

struct canvas *canvas_new(int columns, int rows, struct look look);
void canvas_free(struct canvas *canvas);

/* @pen is the number of a line in its panel, which chooses its colour and its symbol. */
void canvas_line(struct canvas *canvas, int pen, struct place from, struct place to);
void canvas_mark(struct canvas *canvas, int pen, struct place at);

/* Returns the row that shows the height @y. The top row is 0. */
int canvas_row(const struct canvas *canvas, double y);

/* Returns the column that shows @x, in a canvas of @columns. */
int canvas_column(int columns, double x);

/* It prints no newline. */
void canvas_print_row(const struct canvas *canvas, int row, FILE *to);

void print_pen(int pen, struct look look, FILE *to);

#endif
