// SPDX-License-Identifier: MIT

#include <math.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "grid.h"
#include "dataset.h"

/* The dots in a Braille character */
#define ACROSS 2
#define DOWN 4

#define NO_SERIES (-1)

static const char symbols[] = "*+ox#@%&=$svzwnu";
_Static_assert(sizeof(symbols) > SERIES_MAX, "each series needs a symbol");

/* A cell has the colour of the series that was drawn in it last. */
struct cell {
	uint8_t dots;
	uint8_t series_index;
	bool marked;
};

struct grid {
	int columns;
	int rows;
	struct terminal_style style;
	struct cell cells[];
};

struct grid *grid_new(int columns, int rows, struct terminal_style style)
{
	struct grid *grid = new_array(1,
				      sizeof(*grid) + (size_t)columns * rows * sizeof(struct cell));

	*grid = (struct grid){ columns, rows, style };
	return grid;
}

void grid_free(struct grid *grid)
{
	free(grid);
}

static int dot_x(int columns, double x)
{
	return lround(x * (columns * ACROSS - 1));
}

/* The ends of the axis are in the middle of the first row and of the last, beside their labels. */
static int dot_y(const struct grid *grid, double y)
{
	return DOWN / 2 + (int)floor((1 - y) * (grid->rows - 1) * DOWN - 0.01);
}

int grid_column(int columns, double x)
{
	return dot_x(columns, x) / ACROSS;
}

int grid_row(const struct grid *grid, double y)
{
	return dot_y(grid, y) / DOWN;
}

static struct cell *set_dot(struct grid *grid, int series_index, int x, int y)
{
	static const uint8_t bits[DOWN][ACROSS] = { { 1, 8 }, { 2, 16 }, { 4, 32 }, { 64, 128 } };
	struct cell *cell = &grid->cells[(size_t)(y / DOWN) * grid->columns + x / ACROSS];

	cell->dots |= bits[y % DOWN][x % ACROSS];
	cell->series_index = series_index;
	return cell;
}

void grid_line(struct grid *grid, int series_index, struct position from, struct position to)
{
	int x = dot_x(grid->columns, from.x), width = dot_x(grid->columns, to.x) - x;
	int y = dot_y(grid, from.y), height = dot_y(grid, to.y) - y;
	int steps = MAX(abs(width), abs(height)) ?: 1;

	for (int i = 0; i <= steps; i++)
		set_dot(grid, series_index, x + lround((double)width * i / steps),
			y + lround((double)height * i / steps));
}

void grid_mark(struct grid *grid, int series_index, struct position at)
{
	set_dot(grid, series_index, dot_x(grid->columns, at.x), dot_y(grid, at.y))->marked = true;
}

static void set_colour(int series_index, struct terminal_style style, FILE *to)
{
	static const int colours[] = { 36, 33, 35, 32, 31, 34 };

	if (style.colour)
		fprintf(to, "\033[%dm",
			colours[series_index % (sizeof(colours) / sizeof(*colours))]);
}

static void reset_colour(struct terminal_style style, FILE *to)
{
	if (style.colour)
		fputs("\033[39m", to);
}

static void print_cell(const struct cell *cell, struct terminal_style style, FILE *to)
{
	if (!cell->dots)
		fputc(' ', to);
	else if (cell->marked || !style.unicode)
		fputc(symbols[cell->series_index], to);
	else /* U+2800 plus the dots */
		fprintf(to, "\xe2%c%c", 0xa0 | cell->dots >> 6, 0x80 | (cell->dots & 0x3f));
}

void grid_print_row(const struct grid *grid, int row, FILE *to)
{
	const struct cell *cell = &grid->cells[(size_t)row * grid->columns];
	const struct cell *end = cell + grid->columns;
	int series_index = NO_SERIES;

	while (end > cell && !end[-1].dots)
		end--;
	for (; cell < end; cell++) {
		if (cell->dots && cell->series_index != series_index) {
			series_index = cell->series_index;
			set_colour(series_index, grid->style, to);
		}
		print_cell(cell, grid->style, to);
	}
	if (series_index != NO_SERIES)
		reset_colour(grid->style, to);
}

void print_symbol(int series_index, struct terminal_style style, FILE *to)
{
	set_colour(series_index, style, to);
	fputc(symbols[series_index], to);
	reset_colour(style, to);
}
