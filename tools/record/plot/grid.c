// SPDX-License-Identifier: MIT

#include <math.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "grid.h"

/* The dots in a Braille character */
#define ACROSS 2
#define DOWN 4

#define COLUMNS_PER_MARK 24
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
	const struct figure *figure;
	const struct axis *axis;
	int columns;
	int rows;
	struct cell cells[];
};

static int dot_x(int columns, double x)
{
	return lround(x * (columns * ACROSS - 1));
}

static int x_of(const struct grid *grid, int64_t time)
{
	return dot_x(grid->columns, figure_position(grid->figure, time));
}

/* The ends of the axis are in the middle of the first row and of the last, beside their labels. */
static int y_of(const struct grid *grid, long double value)
{
	double from_top = 1 - axis_position(grid->axis, value);

	return DOWN / 2 + (int)floor(from_top * (grid->rows - 1) * DOWN - 0.01);
}

int grid_column(int columns, double x)
{
	return dot_x(columns, x) / ACROSS;
}

int grid_row(const struct grid *grid, long double value)
{
	return y_of(grid, value) / DOWN;
}

static struct cell *set_dot(struct grid *grid, int series_index, int x, int y)
{
	static const uint8_t bits[DOWN][ACROSS] = { { 1, 8 }, { 2, 16 }, { 4, 32 }, { 64, 128 } };
	struct cell *cell = &grid->cells[(size_t)(y / DOWN) * grid->columns + x / ACROSS];

	cell->dots |= bits[y % DOWN][x % ACROSS];
	cell->series_index = series_index;
	return cell;
}

/* Draws the line that leads to @point from the point before it. */
static void draw_segment(struct grid *grid, int series_index, const struct point *point)
{
	int x = x_of(grid, point[-1].time), width = x_of(grid, point->time) - x;
	int y = y_of(grid, point[-1].value), height = y_of(grid, point->value) - y;
	int steps = MAX(abs(width), abs(height)) ?: 1;

	for (int i = 0; i <= steps; i++)
		set_dot(grid, series_index, x + lround((double)width * i / steps),
			y + lround((double)height * i / steps));
}

static void draw_mark(struct grid *grid, int series_index, const struct point *at)
{
	set_dot(grid, series_index, x_of(grid, at->time), y_of(grid, at->value))->marked = true;
}

static void draw_marks(struct grid *grid, const struct panel *panel, int series_index)
{
	const struct trace *trace = &panel->lines[series_index].trace;
	int count = grid->columns / MAX(COLUMNS_PER_MARK, 2 * panel->nr_lines) ?: 1;
	struct point mark;

	for (size_t i = 0; i < trace->count; i++)
		if (trace_is_isolated(trace, i))
			draw_mark(grid, series_index, &trace->points[i]);
	for (int i = 0; i < count; i++)
		if (panel_mark(panel, series_index, i, count, &mark))
			draw_mark(grid, series_index, &mark);
}

struct grid *grid_draw(const struct figure *figure, const struct panel *panel,
		       const struct axis *axis, int columns, int rows)
{
	struct grid *grid = new_array(1, sizeof(*grid) + sizeof(struct cell) * columns * rows);

	*grid = (struct grid){ figure, axis, columns, rows };
	for (int n = 0; n < panel->nr_lines; n++)
		for (size_t i = 1; i < panel->lines[n].trace.count; i++)
			if (panel->lines[n].trace.points[i].joined)
				draw_segment(grid, n, &panel->lines[n].trace.points[i]);
	for (int n = 0; n < panel->nr_lines; n++)
		draw_marks(grid, panel, n);
	return grid;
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

void grid_print_row(const struct grid *grid, int row, struct terminal_style style, FILE *to)
{
	const struct cell *cell = &grid->cells[(size_t)row * grid->columns];
	const struct cell *end = cell + grid->columns;
	int series_index = NO_SERIES;

	while (end > cell && !end[-1].dots)
		end--;
	for (; cell < end; cell++) {
		if (cell->dots && cell->series_index != series_index) {
			series_index = cell->series_index;
			set_colour(series_index, style, to);
		}
		print_cell(cell, style, to);
	}
	if (series_index != NO_SERIES)
		reset_colour(style, to);
}

void print_symbol(int series_index, struct terminal_style style, FILE *to)
{
	set_colour(series_index, style, to);
	fputc(symbols[series_index], to);
	reset_colour(style, to);
}
