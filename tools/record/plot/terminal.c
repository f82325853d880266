// SPDX-License-Identifier: MIT
/* Draws a figure as text. Each panel is below its legend, and the time axis and notes come last. */

#include <string.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "cli/screen.h"
#include "cli/text.h"
#include "canvas.h"
#include "plot.h"

#define MIN_COLUMNS 12
#define MIN_ROWS 3
/* What a panel gets beyond that, even if the picture then scrolls */
#define EXTRA_ROWS 2
#define BOOLEAN_ROWS 2
#define COLUMNS_PER_MARK 24

struct page {
	const struct figure *figure;
	struct look look;
	FILE *to;
	int width;
	int margin; /* the width of the labels, and of the axis beside them */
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
static struct look look_of_output(void)
{
	const char *variable = is_set("LC_ALL") ? "LC_ALL" : "LC_CTYPE";
	const char *locale = getenv(is_set(variable) ? variable : "LANG") ?: "";

	return (struct look){
		.unicode = (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")) &&
			   strcmp(getenv("TERM") ?: "", "linux"),
		.colour = screen_exists() && !is_set("NO_COLOR"),
	};
}

/* Frees the printable @text, and returns a copy with only characters that the terminal has. */
static char *adapt(const struct page *page, char *text)
{
	char *copy = new_array(4 * strlen(text) + 1, 1), *to = copy;

	for (const unsigned char *byte = (unsigned char *)text; *byte; byte++)
		to += sprintf(to, *byte < 0x80 || page->look.unicode ? "%c" : "\\x%02x", *byte);
	free(text);
	return copy;
}

/* Prints the end of @text, where a field's name is, if not all of it fits. Returns the width. */
static int print_cut(const struct page *page, const char *text, int room)
{
	int width = text_width(text);

	if (width > room)
		fprintf(page->to, "~%s", text_skip(text, width - room + 1));
	else
		fputs(text, page->to);
	return MIN(width, room);
}

static int print_unit(const struct page *page, const struct panel *panel)
{
	char *unit = adapt(page, must(printable(panel->unit)));
	int used = print_cut(page, unit, page->width);

	free(unit);
	return used;
}

static void print_legend(const struct page *page, const struct panel *panel)
{
	int used = print_unit(page, panel);

	for (int i = 0; i < panel->nr_lines; i++) {
		char *text = adapt(page, figure_legend(page->figure, &panel->lines[i]));
		int width = 2 + text_width(text), start = MAX(used ? used + 2 : 0, page->margin);

		if (used && start + width > page->width) {
			fputc('\n', page->to);
			used = 0;
		}
		if (!used)
			start = MAX(MIN(page->margin, page->width - width), 0);
		fprintf(page->to, "%*s", start - used, "");
		print_pen(i, page->look, page->to);
		fputc(' ', page->to);
		used = start + 2 + print_cut(page, text, page->width - start - 2);
		free(text);
	}
	fputc('\n', page->to);
}

static struct place place_of(const struct page *page, int n, const struct point *point)
{
	return (struct place){ figure_place(page->figure, point->time),
			       axis_place(&page->axes[n], point->value) };
}

static void draw_line(const struct page *page, struct canvas *canvas, int n, int pen)
{
	const struct trace *trace = &page->figure->panels[n].lines[pen].trace;

	for (size_t i = 1; i < trace->count; i++)
		if (trace->points[i].joined)
			canvas_line(canvas, pen, place_of(page, n, &trace->points[i - 1]),
				    place_of(page, n, &trace->points[i]));
}

static void draw_marks(const struct page *page, struct canvas *canvas, int n, int pen)
{
	const struct panel *panel = &page->figure->panels[n];
	const struct trace *trace = &panel->lines[pen].trace;
	int count = (page->width - page->margin) / MAX(COLUMNS_PER_MARK, 2 * panel->nr_lines) ?: 1;
	struct point mark;

	for (size_t i = 0; i < trace->count; i++)
		if (trace_is_lone(trace, i))
			canvas_mark(canvas, pen, place_of(page, n, &trace->points[i]));
	for (int i = 0; i < count; i++)
		if (panel_mark(panel, pen, i, count, &mark))
			canvas_mark(canvas, pen, place_of(page, n, &mark));
}

static void print_row(const struct page *page, const struct canvas *canvas, int n, int row)
{
	const struct axis *axis = &page->axes[n];
	struct label label = {};

	for (int i = 0; i < axis->ticks; i++)
		if (canvas_row(canvas, axis_place(axis, axis_tick(axis, i))) == row)
			label = axis_label(axis, i);
	fprintf(page->to, "%*s ", page->margin - 2, label.text);
	if (page->look.unicode)
		fputs(*label.text ? "┤" : "│", page->to);
	else
		fputc('|', page->to);
	canvas_print_row(canvas, row, page->to);
	fputc('\n', page->to);
}

static void print_panel(const struct page *page, int n)
{
	const struct panel *panel = &page->figure->panels[n];
	struct canvas *canvas = canvas_new(page->width - page->margin, page->rows[n], page->look);

	for (int pen = 0; pen < panel->nr_lines; pen++)
		draw_line(page, canvas, n, pen);
	for (int pen = 0; pen < panel->nr_lines; pen++)
		draw_marks(page, canvas, n, pen);
	print_legend(page, panel);
	for (int row = 0; row < page->rows[n]; row++)
		print_row(page, canvas, n, row);
	canvas_free(canvas);
}

static int tick_column(const struct page *page, const struct axis *axis, int i)
{
	return page->margin +
	       canvas_column(page->width - page->margin, axis_place(axis, axis_tick(axis, i)));
}

/* A label that would touch the one before it is left out. */
static void print_time_labels(const struct page *page, const struct axis *axis)
{
	int used = 0;

	for (int i = 0; i < axis->ticks; i++) {
		struct label label = axis_label(axis, i);
		int len = strlen(label.text);
		int start = MIN(tick_column(page, axis, i) - (len - 1) / 2, page->width - len);

		if (start > used)
			used += fprintf(page->to, "%*s%s", start - used, "", label.text);
	}
	fputc('\n', page->to);
}

static void print_time_axis(const struct page *page)
{
	struct axis axis = figure_time_axis(page->figure, (page->width - page->margin) / 9);
	bool unicode = page->look.unicode;
	int i = 0;

	fprintf(page->to, "%*s%s", page->margin - 1, "", unicode ? "└" : "+");
	for (int column = page->margin; column < page->width; column++) {
		bool tick = i < axis.ticks && tick_column(page, &axis, i) <= column;

		fputs(unicode ? (tick ? "┬" : "─") : (tick ? "+" : "-"), page->to);
		i += tick;
	}
	fputc('\n', page->to);
	print_time_labels(page, &axis);
}

static void print_notes(const struct page *page)
{
	char *notes = adapt(page, must(strdup(emstar_buf_data(page->figure->notes))));
	char *next = notes;

	for (const char *rest; (rest = strsep(&next, "\n"));) {
		while (*rest) {
			char *line = text_take_line(&rest, page->width);

			fprintf(page->to, "%s\n", line);
			free(line);
		}
	}
	free(notes);
}

/* Returns the picture with the rows that the panels have now. */
static char *print_page(struct page *page)
{
	char *text = NULL;
	size_t len;

	page->to = must(open_memstream(&text, &len));
	for (int n = 0; n < page->figure->nr_panels; n++)
		print_panel(page, n);
	if (page->figure->nr_panels)
		print_time_axis(page);
	print_notes(page);
	fclose(page->to);
	return must(text);
}

static int count_growing(const struct figure *figure)
{
	int count = 0;

	for (int n = 0; n < figure->nr_panels; n++)
		count += !figure->panels[n].boolean;
	return count;
}

/* Shares @spare rows among the panels, beyond the least that each needs. */
static void lay_out(struct page *page, int spare)
{
	const struct figure *figure = page->figure;
	int growing = count_growing(figure);

	for (int n = 0; n < figure->nr_panels; n++) {
		const struct panel *panel = &figure->panels[n];
		int share = panel->boolean || !growing ? 0 : spare / growing--;

		spare -= share;
		page->rows[n] = (panel->boolean ? BOOLEAN_ROWS : MIN_ROWS) + share;
		page->axes[n] = panel_axis(panel, MIN(page->rows[n] / 2, 8));
		axis_fit_rows(&page->axes[n], page->rows[n]);
		page->margin = MAX(page->margin, axis_label_width(&page->axes[n]) + 2);
	}
}

/* Returns the lines that the picture takes if its panels are as low as they can be. */
static int count_least_lines(struct page *page)
{
	int lines = 0;
	char *text;

	lay_out(page, 0);
	page->width = MAX(page->width, page->margin + MIN_COLUMNS);
	text = print_page(page);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	free(text);
	return lines;
}

char *plot_draw_text(const struct figure *figure, struct extent *room, bool may_scroll)
{
	struct page page = { figure, look_of_output(), .width = room->width };
	int extra = may_scroll ? EXTRA_ROWS * count_growing(figure) : 0;
	int least, margin;

	/* Higher panels can have longer labels, which leave less room for the legends. */
	do {
		least = count_least_lines(&page);
		margin = page.margin;
		lay_out(&page, MAX((int)room->lines - least, extra));
	} while (page.margin > margin);
	if (page.width <= (int)room->width && (may_scroll || least <= (int)room->lines))
		return print_page(&page);
	*room = (struct extent){ MAX(least, (int)room->lines), page.width };
	return NULL;
}
