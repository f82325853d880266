// SPDX-License-Identifier: MIT
/* Draws a figure as SVG. Each panel is below its legend, and the time axis and notes come last. */

#include <string.h>
#include <sys/param.h>

#include "cli/alloc.h"
#include "cli/text.h"
#include "plot.h"

/* In pixels. The font is not known, so LETTER_WIDTH is that of a wide one. */
#define LETTER_WIDTH 7
#define LINE_HEIGHT 18
#define BORDER 16
#define RIGHT (SVG_WIDTH - 2 * BORDER)
#define KEY_WIDTH 30
#define BOOLEAN_HEIGHT 48
/* Between a panel's frame and the ends of its axis */
#define INSET 8

#define MARKS 6

static const char *const colours[] = {
	"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555",
};

/* The first eight lines of a panel have filled marks, and the rest hollow ones. */
static const char *const shapes[] = {
	"m-3.5 0a3.5 3.5 0 0 0 7 0a3.5 3.5 0 0 0-7 0",
	"m-3-3h6v6h-6",
	"m0-4.5l4 7.5h-8",
	"m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5",
	"m0 4.5l4-7.5h-8",
	"m-4-4h8l-8 8h8",
	"m4.5 0l-7.5 4v-8",
	"m-4.5 0l7.5 4v-8",
};

#define NR_STYLES (int)(sizeof(shapes) / sizeof(*shapes))

/**
 * struct sheet - a picture that is being written
 * @figure: what it shows
 * @to: gets its elements
 * @times: the time axis
 * @left: where the panels begin
 * @y: how far down it has been filled
 * @height: that of the present panel
 * @values: the axis of the present panel
 */
struct sheet {
	const struct figure *figure;
	FILE *to;
	struct axis times;
	int left;
	int y;
	int height;
	struct axis values;
};

/* @text is printable, which leaves only U+FFFE and U+FFFF that XML forbids. */
static void write_escaped(FILE *to, const char *text)
{
	for (; *text; text++) {
		if (!strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3)) {
			fputs("&#xfffd;", to);
			text += 2;
		} else if (strchr("<>&", *text)) {
			fprintf(to, "&#%d;", *text);
		} else {
			fputc(*text, to);
		}
	}
}

/* If @text would run off the right edge, only its end is written. */
static void write_text(const struct sheet *sheet, const char *class, double x, double y,
		       const char *style, const char *text)
{
	size_t room = (SVG_WIDTH - x) / LETTER_WIDTH, width = text_width(text);
	bool cut = width > room && !strstr(style, "anchor");

	fprintf(sheet->to, "<text class=\"%s\" x=\"%.2f\" y=\"%.2f\" dy=\"4\" %s>%s", class, x, y,
		style, cut ? "~" : "");
	write_escaped(sheet->to, text_skip(text, cut ? width - room + 1 : 0));
	fputs("</text>\n", sheet->to);
}

static void write_mark(const struct sheet *sheet, int pen, double x, double y)
{
	const char *colour = colours[pen % NR_STYLES];

	fprintf(sheet->to, "<path d=\"M%.2f %.2f%sz\" fill=\"%s\" stroke=\"%s\"/>\n", x, y,
		shapes[pen % NR_STYLES], pen < NR_STYLES ? colour : "white", colour);
}

static void write_rule(const struct sheet *sheet, const char *colour, double x, double y,
		       char direction, int length)
{
	fprintf(sheet->to, "<path d=\"M%.2f %.2f%c%d\" stroke=\"%s\"/>\n", x, y, direction, length,
		colour);
}

static void write_legend(struct sheet *sheet, const struct panel *panel)
{
	int x = sheet->left;

	sheet->y += LINE_HEIGHT;
	for (int i = 0; i < panel->nr_lines; i++) {
		char *text = figure_legend(sheet->figure, &panel->lines[i]);
		int width = KEY_WIDTH + text_width(text) * LETTER_WIDTH;

		if (i && x + width > RIGHT) {
			x = sheet->left;
			sheet->y += LINE_HEIGHT;
		}
		write_rule(sheet, colours[i % NR_STYLES], x, sheet->y, 'h', KEY_WIDTH - 6);
		if (panel->nr_lines > 1)
			write_mark(sheet, i, x + (KEY_WIDTH - 6) / 2.0, sheet->y);
		write_text(sheet, "legend", x + KEY_WIDTH, sheet->y, "", text);
		x += width + LETTER_WIDTH;
		free(text);
	}
	sheet->y += LINE_HEIGHT * 2 / 3;
}

static double x_of(const struct sheet *sheet, double place)
{
	return sheet->left + place * (RIGHT - sheet->left);
}

static double x_of_tick(const struct sheet *sheet, int i)
{
	return x_of(sheet, axis_place(&sheet->times, axis_tick(&sheet->times, i)));
}

static double x_of_time(const struct sheet *sheet, int64_t time)
{
	return x_of(sheet, figure_place(sheet->figure, time));
}

static double y_of(const struct sheet *sheet, long double value)
{
	return sheet->y + INSET +
	       (1 - axis_place(&sheet->values, value)) * (sheet->height - 2 * INSET);
}

static void write_grid(const struct sheet *sheet)
{
	for (int i = 0; i < sheet->times.ticks; i++)
		write_rule(sheet, "#e4e4e4", x_of_tick(sheet, i), sheet->y, 'v', sheet->height);
	for (int i = 0; i < sheet->values.ticks; i++) {
		double y = y_of(sheet, axis_tick(&sheet->values, i));

		write_rule(sheet, "#e4e4e4", sheet->left, y, 'h', RIGHT - sheet->left);
		write_text(sheet, "value", sheet->left - 6, y, "text-anchor=\"end\"",
			   axis_label(&sheet->values, i).text);
	}
	fprintf(sheet->to,
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
		"stroke=\"#888\"/>\n",
		sheet->left, sheet->y, RIGHT - sheet->left, sheet->height);
}

static void write_unit(const struct sheet *sheet, const struct panel *panel)
{
	char *unit = must(printable(panel->unit));

	if (*unit)
		write_text(sheet, "unit", -(sheet->y + sheet->height / 2.0), BORDER,
			   "transform=\"rotate(-90)\" text-anchor=\"middle\"", unit);
	free(unit);
}

/* Writes the line that starts at point @i, and returns the index of the point after its end. */
static size_t write_stretch(const struct sheet *sheet, const struct trace *trace, size_t i)
{
	fprintf(sheet->to, "<polyline%s points=\"",
		trace_is_lone(trace, i) ? " stroke-width=\"5\"" : "");
	/* The first point is there twice, since one point alone is not drawn. */
	fprintf(sheet->to, "%.2f,%.2f", x_of_time(sheet, trace->points[i].time),
		y_of(sheet, trace->points[i].value));
	do {
		fprintf(sheet->to, " %.2f,%.2f", x_of_time(sheet, trace->points[i].time),
			y_of(sheet, trace->points[i].value));
	} while (++i < trace->count && trace->points[i].joined);
	fputs("\"/>\n", sheet->to);
	return i;
}

static void write_line(const struct sheet *sheet, const struct line *line, int pen)
{
	char *name = must(printable(line->series->name));

	fprintf(sheet->to,
		"<g class=\"series\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" "
		"stroke-linejoin=\"round\" stroke-linecap=\"round\"><title>",
		colours[pen % NR_STYLES]);
	write_escaped(sheet->to, name);
	fputs("</title>\n", sheet->to);
	for (size_t i = 0; i < line->trace.count;)
		i = write_stretch(sheet, &line->trace, i);
	fputs("</g>\n", sheet->to);
	free(name);
}

static void write_marks(const struct sheet *sheet, const struct panel *panel, int pen)
{
	struct point mark;

	for (int i = 0; i < MARKS; i++)
		if (panel_mark(panel, pen, i, MARKS, &mark))
			write_mark(sheet, pen, x_of_time(sheet, mark.time),
				   y_of(sheet, mark.value));
}

static void choose_panel(struct sheet *sheet, const struct panel *panel)
{
	sheet->height = panel->boolean ? BOOLEAN_HEIGHT : MAX(400 / sheet->figure->nr_panels, 150);
	sheet->values = panel_axis(panel, MIN(sheet->height / 24, 10));
}

static void write_panel(struct sheet *sheet, const struct panel *panel)
{
	choose_panel(sheet, panel);
	fputs("<g class=\"panel\">\n", sheet->to);
	write_legend(sheet, panel);
	write_grid(sheet);
	write_unit(sheet, panel);
	for (int i = 0; i < panel->nr_lines; i++)
		write_line(sheet, &panel->lines[i], i);
	for (int i = 0; i < panel->nr_lines; i++)
		write_marks(sheet, panel, i);
	fputs("</g>\n", sheet->to);
	sheet->y += sheet->height;
}

static void write_time_axis(struct sheet *sheet)
{
	char *caption = must(printable(sheet->figure->chart->caption));

	sheet->y += LINE_HEIGHT * 2 / 3;
	for (int i = 0; i < sheet->times.ticks; i++)
		write_text(sheet, "time", x_of_tick(sheet, i), sheet->y, "text-anchor=\"middle\"",
			   axis_label(&sheet->times, i).text);
	sheet->y += LINE_HEIGHT;
	write_text(sheet, "caption", x_of(sheet, 0.5), sheet->y, "text-anchor=\"middle\"", caption);
	free(caption);
}

static void write_notes(struct sheet *sheet)
{
	char *notes = must(strdup(emstar_buf_data(sheet->figure->notes))), *next = notes;

	for (const char *rest; (rest = strsep(&next, "\n"));) {
		while (*rest) {
			char *line = text_take_line(&rest, (RIGHT - sheet->left) / LETTER_WIDTH);

			sheet->y += LINE_HEIGHT;
			write_text(sheet, "note", sheet->left, sheet->y, "fill=\"#b00020\"", line);
			free(line);
		}
	}
	free(notes);
}

static void write_body(struct sheet *sheet)
{
	const struct figure *figure = sheet->figure;

	for (int i = 0; i < figure->nr_panels; i++) {
		choose_panel(sheet, &figure->panels[i]);
		sheet->left =
			MAX(sheet->left,
			    2 * BORDER + 6 + (LETTER_WIDTH + 1) * axis_label_width(&sheet->values));
	}
	for (int i = 0; i < figure->nr_panels; i++)
		write_panel(sheet, &figure->panels[i]);
	write_time_axis(sheet);
	write_notes(sheet);
	sheet->y += BORDER;
}

void plot_draw_svg(const struct figure *figure, FILE *to)
{
	char *body = NULL;
	size_t len;
	struct sheet sheet = { figure, must(open_memstream(&body, &len)),
			       figure_time_axis(figure, 10) };

	/* The height comes first in the file, but is known only at the end. */
	write_body(&sheet);
	fclose(sheet.to);
	fprintf(to,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
		SVG_WIDTH, sheet.y, SVG_WIDTH, sheet.y, (char *)must(body));
	free(body);
}
