// SPDX-License-Identifier: MIT

#include <math.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "canvas.h"
#include "chart.h"

/* The dots in a Braille character */
#define ACROSS 2
#define DOWN 4

#define NO_PEN (-1)

static const char symbols[] = "*+ox#@%&=$svzwnu";
_Static_assert(sizeof(symbols) > SERIES_MAX, "each series needs a symbol");

/* A cell has the colour of the pen that drew in it last. */
struct cell {
	uint8_t dots;
	uint8_t pen;
	bool marked;
};

struct canvas {
	int columns;
	int rows;
	struct look look;
	struct cell cells[];
};

struct canvas *canvas_new(int columns, int rows, struct look look)
{
	struct canvas *canvas =
		new_array(1, sizeof(*canvas) + (size_t)columns * rows * sizeof(struct cell));

	*canvas = (struct canvas){ columns, rows, look };
	return canvas;
}

void canvas_free(struct canvas *canvas)
{
	free(canvas);
}

static int dot_x(int columns, double x)
{
	return lround(x * (columns * ACROSS - 1));
}

/* The ends of the axis are in the middle of the first row and of the last, beside their labels. */
static int dot_y(const struct canvas *canvas, double y)
{
	return DOWN / 2 + (int)floor((1 - y) * (canvas->rows - 1) * DOWN - 0.01);
}

int canvas_column(int columns, double x)
{
	return dot_x(columns, x) / ACROSS;
}

int canvas_row(const struct canvas *canvas, double y)
{
	return dot_y(canvas, y) / DOWN;
}

static struct cell *set_dot(struct canvas *canvas, int pen, int x, int y)
{
	static const uint8_t bits[DOWN][ACROSS] = { { 1, 8 }, { 2, 16 }, { 4, 32 }, { 64, 128 } };
	struct cell *cell = &canvas->cells[(size_t)(y / DOWN) * canvas->columns + x / ACROSS];

	cell->dots |= bits[y % DOWN][x % ACROSS];
	cell->pen = pen;
	return cell;
}

void canvas_line(struct canvas *canvas, int pen, struct place from, struct place to)
{
	int x = dot_x(canvas->columns, from.x), width = dot_x(canvas->columns, to.x) - x;
	int y = dot_y(canvas, from.y), height = dot_y(canvas, to.y) - y;
	int steps = MAX(abs(width), abs(height)) ?: 1;

	for (int i = 0; i <= steps; i++)
		set_dot(canvas, pen, x + lround((double)width * i / steps),
			y + lround((double)height * i / steps));
}

void canvas_mark(struct canvas *canvas, int pen, struct place at)
{
	set_dot(canvas, pen, dot_x(canvas->columns, at.x), dot_y(canvas, at.y))->marked = true;
}

static void set_colour(int pen, struct look look, FILE *to)
{
	static const int colours[] = { 36, 33, 35, 32, 31, 34 };

	if (look.colour)
		fprintf(to, "\033[%dm", colours[pen % (sizeof(colours) / sizeof(*colours))]);
}

static void reset_colour(struct look look, FILE *to)
{
	if (look.colour)
		fputs("\033[39m", to);
}

static void print_cell(const struct cell *cell, struct look look, FILE *to)
{
	if (!cell->dots)
		fputc(' ', to);
	else if (cell->marked || !look.unicode)
		fputc(symbols[cell->pen], to);
	else /* U+2800 plus the dots */
		fprintf(to, "\xe2%c%c", 0xa0 | cell->dots >> 6, 0x80 | (cell->dots & 0x3f));
}

void canvas_print_row(const struct canvas *canvas, int row, FILE *to)
{
	const struct cell *cell = &canvas->cells[(size_t)row * canvas->columns];
	const struct cell *end = cell + canvas->columns;
	int pen = NO_PEN;

	while (end > cell && !end[-1].dots)
		end--;
	for (; cell < end; cell++) {
		if (cell->dots && cell->pen != pen) {
			pen = cell->pen;
			set_colour(pen, canvas->look, to);
		}
		print_cell(cell, canvas->look, to);
	}
	if (pen != NO_PEN)
		reset_colour(canvas->look, to);
}

void print_pen(int pen, struct look look, FILE *to)
{
	set_colour(pen, look, to);
	fputc(symbols[pen], to);
	reset_colour(look, to);
}
