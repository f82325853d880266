// SPDX-License-Identifier: MIT
/* Draws a figure as text. Each panel is below its legend, and the time axis and notes come last. */

#include <string.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "cli/screen.h"
#include "cli/text.h"
#include "grid.h"
#include "plot.h"

#define MIN_COLUMNS 12
#define MIN_ROWS 3
/* If the picture may scroll, a panel gets at least this many rows more than MIN_ROWS. */
#define EXTRA_ROWS 2
#define BOOLEAN_ROWS 2

/**
 * struct text_writer - a picture that is being written as text
 * @figure: what it shows
 * @style: what the terminal can show
 * @to: gets the text
 * @width: of the whole picture, in columns
 * @margin: the width of the value labels, and of the axis beside them
 * @rows: the height of each panel
 * @axes: the value axis of each panel
 */
struct text_writer {
	const struct figure *figure;
	struct terminal_style style;
	FILE *to;
	int width;
	int margin;
	int rows[SERIES_MAX];
	struct axis axes[SERIES_MAX];
};

static bool is_set(const char *variable)
{
	return *(getenv(variable) ?: "");
}

/*
 * The name of the locale says what the terminal understands, even if that locale is not installed
 * here. The Linux console has no Braille.
 */
static struct terminal_style detect_style(void)
{
	const char *variable = is_set("LC_ALL") ? "LC_ALL" : "LC_CTYPE";
	const char *locale = getenv(is_set(variable) ? variable : "LANG") ?: "";

	return (struct terminal_style){
		.unicode = (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")) &&
			   strcmp(getenv("TERM") ?: "", "linux"),
		.colour = screen_exists() && !is_set("NO_COLOR"),
	};
}

/* Frees the printable @text, and returns a copy with only characters that the terminal has. */
static char *escape_for_terminal(const struct text_writer *writer, char *text)
{
	char *copy = new_array(4 * strlen(text) + 1, 1), *to = copy;

	for (const unsigned char *byte = (unsigned char *)text; *byte; byte++)
		to += sprintf(to, *byte < 0x80 || writer->style.unicode ? "%c" : "\\x%02x", *byte);
	free(text);
	return copy;
}

/* Prints at most @width characters of @text, and frees it. Returns how many it has printed. */
static int print_cut(const struct text_writer *writer, char *text, int width)
{
	char *cut = text_cut_start(text, width);
	int used = text_width(cut);

	fputs(cut, writer->to);
	free(cut);
	free(text);
	return used;
}

static void print_legend(const struct text_writer *writer, const struct panel *panel)
{
	char *unit = escape_for_terminal(writer, must(printable(panel->unit)));
	int used = print_cut(writer, unit, writer->width);

	for (int i = 0; i < panel->nr_lines; i++) {
		char *text = escape_for_terminal(writer,
						 figure_legend(writer->figure, &panel->lines[i]));
		int width = 2 + text_width(text), start = MAX(used ? used + 2 : 0, writer->margin);

		if (used && start + width > writer->width) {
			fputc('\n', writer->to);
			used = 0;
		}
		if (!used)
			start = MAX(MIN(writer->margin, writer->width - width), 0);
		fprintf(writer->to, "%*s", start - used, "");
		print_symbol(i, writer->style, writer->to);
		fputc(' ', writer->to);
		used = start + 2 + print_cut(writer, text, writer->width - start - 2);
	}
	fputc('\n', writer->to);
}

static void print_row(const struct text_writer *writer, const struct grid *grid, int n, int row)
{
	const struct axis *axis = &writer->axes[n];
	struct label label = {};

	for (int i = 0; i < axis->ticks; i++)
		if (grid_row(grid, axis_tick(axis, i)) == row)
			label = axis_label(axis, i);
	fprintf(writer->to, "%*s ", writer->margin - 2, label.text);
	if (writer->style.unicode)
		fputs(*label.text ? "┤" : "│", writer->to);
	else
		fputc('|', writer->to);
	grid_print_row(grid, row, writer->style, writer->to);
	fputc('\n', writer->to);
}

static void print_panel(const struct text_writer *writer, int n)
{
	const struct panel *panel = &writer->figure->panels[n];
	struct grid *grid = grid_draw(writer->figure, panel, &writer->axes[n],
				      writer->width - writer->margin, writer->rows[n]);

	print_legend(writer, panel);
	for (int row = 0; row < writer->rows[n]; row++)
		print_row(writer, grid, n, row);
	free(grid);
}

static int tick_column(const struct text_writer *writer, const struct axis *axis, int i)
{
	return writer->margin +
	       grid_column(writer->width - writer->margin, axis_position(axis, axis_tick(axis, i)));
}

/* A label that would touch the one before it is left out. */
static void print_time_labels(const struct text_writer *writer, const struct axis *axis)
{
	int used = 0;

	for (int i = 0; i < axis->ticks; i++) {
		struct label label = axis_label(axis, i);
		int len = strlen(label.text);
		int start = MIN(tick_column(writer, axis, i) - (len - 1) / 2, writer->width - len);

		if (start > used)
			used += fprintf(writer->to, "%*s%s", start - used, "", label.text);
	}
	fputc('\n', writer->to);
}

static void print_time_axis(const struct text_writer *writer)
{
	struct axis axis = figure_time_axis(writer->figure, (writer->width - writer->margin) / 9);
	bool unicode = writer->style.unicode;
	int i = 0;

	fprintf(writer->to, "%*s%s", writer->margin - 1, "", unicode ? "└" : "+");
	for (int column = writer->margin; column < writer->width; column++) {
		bool tick = i < axis.ticks && tick_column(writer, &axis, i) <= column;

		fputs(unicode ? (tick ? "┬" : "─") : (tick ? "+" : "-"), writer->to);
		i += tick;
	}
	fputc('\n', writer->to);
	print_time_labels(writer, &axis);
}

static void print_notes(const struct text_writer *writer)
{
	char *notes = escape_for_terminal(writer,
					  must(strdup(emstar_buf_data(writer->figure->notes))));

	for (const char *rest = notes; *rest;) {
		char *line = text_take_line(&rest, writer->width);

		fprintf(writer->to, "%s\n", line);
		free(line);
	}
	free(notes);
}

/* Returns the picture with the rows that the panels have now. */
static char *format_picture(struct text_writer *writer)
{
	char *text = NULL;
	size_t len;

	writer->to = must(open_memstream(&text, &len));
	for (int n = 0; n < writer->figure->nr_panels; n++)
		print_panel(writer, n);
	if (writer->figure->nr_panels)
		print_time_axis(writer);
	print_notes(writer);
	fclose(writer->to);
	return must(text);
}

static int count_resizable(const struct figure *figure)
{
	int count = 0;

	for (int n = 0; n < figure->nr_panels; n++)
		count += !figure->panels[n].boolean;
	return count;
}

/* Shares @spare rows among the panels, beyond the least that each needs. */
static void lay_out(struct text_writer *writer, int spare)
{
	const struct figure *figure = writer->figure;
	int resizable = count_resizable(figure);

	for (int n = 0; n < figure->nr_panels; n++) {
		const struct panel *panel = &figure->panels[n];
		int share = panel->boolean || !resizable ? 0 : spare / resizable--;

		spare -= share;
		writer->rows[n] = (panel->boolean ? BOOLEAN_ROWS : MIN_ROWS) + share;
		writer->axes[n] = panel_axis(panel, MIN(writer->rows[n] / 2, 8));
		axis_fit_rows(&writer->axes[n], writer->rows[n]);
		writer->margin = MAX(writer->margin, axis_label_width(&writer->axes[n]) + 2);
	}
}

/*
 * Returns how many lines the picture takes if each panel has its fewest rows. It formats the
 * picture to find out, because legends and notes wrap.
 */
static int count_least_lines(struct text_writer *writer)
{
	int lines = 0;
	char *text;

	lay_out(writer, 0);
	writer->width = MAX(writer->width, writer->margin + MIN_COLUMNS);
	text = format_picture(writer);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	free(text);
	return lines;
}

char *plot_draw_text(const struct figure *figure, struct extent *size, bool may_scroll)
{
	struct text_writer writer = { figure, detect_style(), .width = size->width };
	int extra = may_scroll ? EXTRA_ROWS * count_resizable(figure) : 0;
	int least, margin;

	/* Higher panels can have longer labels, which leave less room for the legends. */
	do {
		least = count_least_lines(&writer);
		margin = writer.margin;
		lay_out(&writer, MAX((int)size->lines - least, extra));
	} while (writer.margin > margin);
	if (writer.width <= (int)size->width && (may_scroll || least <= (int)size->lines))
		return format_picture(&writer);
	*size = (struct extent){ MAX(least, (int)size->lines), writer.width };
	return NULL;
}
