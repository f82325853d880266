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
 * struct svg_writer - a picture that is being written
 * @figure: what it shows
 * @to: gets its elements
 * @times: the time axis
 * @left: where the panels begin
 * @y: how far down it has been filled
 * @height: that of the present panel
 * @values: the axis of the present panel
 */
struct svg_writer {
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

/* Text with no anchor in @style starts at @x, and is cut if it would run off the right edge. */
static void write_text(const struct svg_writer *svg, const char *class, double x, double y,
		       const char *style, const char *text)
{
	size_t width = (SVG_WIDTH - x) / LETTER_WIDTH;
	char *cut = text_cut_start(text, strstr(style, "anchor") ? SIZE_MAX : width);

	fprintf(svg->to, "<text class=\"%s\" x=\"%.2f\" y=\"%.2f\" dy=\"4\" %s>", class, x, y,
		style);
	write_escaped(svg->to, cut);
	fputs("</text>\n", svg->to);
	free(cut);
}

static void write_mark(const struct svg_writer *svg, int series_index, double x, double y)
{
	const char *colour = colours[series_index % NR_STYLES];

	fprintf(svg->to, "<path d=\"M%.2f %.2f%sz\" fill=\"%s\" stroke=\"%s\"/>\n", x, y,
		shapes[series_index % NR_STYLES], series_index < NR_STYLES ? colour : "white",
		colour);
}

static void write_segment(const struct svg_writer *svg, const char *colour, double x, double y,
			  char direction, int length)
{
	fprintf(svg->to, "<path d=\"M%.2f %.2f%c%d\" stroke=\"%s\"/>\n", x, y, direction, length,
		colour);
}

static void write_legend(struct svg_writer *svg, const struct panel *panel)
{
	int x = svg->left;

	svg->y += LINE_HEIGHT;
	for (int i = 0; i < panel->nr_lines; i++) {
		char *text = figure_legend(svg->figure, &panel->lines[i]);
		int width = KEY_WIDTH + text_width(text) * LETTER_WIDTH;

		if (i && x + width > RIGHT) {
			x = svg->left;
			svg->y += LINE_HEIGHT;
		}
		write_segment(svg, colours[i % NR_STYLES], x, svg->y, 'h', KEY_WIDTH - 6);
		if (panel->nr_lines > 1)
			write_mark(svg, i, x + (KEY_WIDTH - 6) / 2.0, svg->y);
		write_text(svg, "legend", x + KEY_WIDTH, svg->y, "", text);
		x += width + LETTER_WIDTH;
		free(text);
	}
	svg->y += LINE_HEIGHT * 2 / 3;
}

static double x_of(const struct svg_writer *svg, double position)
{
	return svg->left + position * (RIGHT - svg->left);
}

static double x_of_tick(const struct svg_writer *svg, int i)
{
	return x_of(svg, axis_position(&svg->times, axis_tick(&svg->times, i)));
}

static double x_of_time(const struct svg_writer *svg, int64_t time)
{
	return x_of(svg, figure_position(svg->figure, time));
}

static double y_of(const struct svg_writer *svg, long double value)
{
	return svg->y + INSET +
	       (1 - axis_position(&svg->values, value)) * (svg->height - 2 * INSET);
}

static void write_grid(const struct svg_writer *svg)
{
	for (int i = 0; i < svg->times.ticks; i++)
		write_segment(svg, "#e4e4e4", x_of_tick(svg, i), svg->y, 'v', svg->height);
	for (int i = 0; i < svg->values.ticks; i++) {
		double y = y_of(svg, axis_tick(&svg->values, i));

		write_segment(svg, "#e4e4e4", svg->left, y, 'h', RIGHT - svg->left);
		write_text(svg, "value", svg->left - 6, y, "text-anchor=\"end\"",
			   axis_label(&svg->values, i).text);
	}
	fprintf(svg->to,
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
		"stroke=\"#888\"/>\n",
		svg->left, svg->y, RIGHT - svg->left, svg->height);
}

static void write_unit(const struct svg_writer *svg, const struct panel *panel)
{
	char *unit = must(printable(panel->unit));

	if (*unit)
		write_text(svg, "unit", -(svg->y + svg->height / 2.0), BORDER,
			   "transform=\"rotate(-90)\" text-anchor=\"middle\"", unit);
	free(unit);
}

/* Writes the line that starts at point @i, and returns the index of the point after its end. */
static size_t write_polyline(const struct svg_writer *svg, const struct trace *trace, size_t i)
{
	fprintf(svg->to, "<polyline%s points=\"",
		trace_is_isolated(trace, i) ? " stroke-width=\"5\"" : "");
	/* The first point is there twice, since one point alone is not drawn. */
	fprintf(svg->to, "%.2f,%.2f", x_of_time(svg, trace->points[i].time),
		y_of(svg, trace->points[i].value));
	do {
		fprintf(svg->to, " %.2f,%.2f", x_of_time(svg, trace->points[i].time),
			y_of(svg, trace->points[i].value));
	} while (++i < trace->count && trace->points[i].joined);
	fputs("\"/>\n", svg->to);
	return i;
}

static void write_line(const struct svg_writer *svg, const struct line *line, int series_index)
{
	char *name = must(printable(line->series->name));

	fprintf(svg->to,
		"<g class=\"series\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" "
		"stroke-linejoin=\"round\" stroke-linecap=\"round\"><title>",
		colours[series_index % NR_STYLES]);
	write_escaped(svg->to, name);
	fputs("</title>\n", svg->to);
	for (size_t i = 0; i < line->trace.count;)
		i = write_polyline(svg, &line->trace, i);
	fputs("</g>\n", svg->to);
	free(name);
}

static void write_marks(const struct svg_writer *svg, const struct panel *panel, int series_index)
{
	struct point mark;

	for (int i = 0; i < MARKS; i++)
		if (panel_mark(panel, series_index, i, MARKS, &mark))
			write_mark(svg, series_index, x_of_time(svg, mark.time),
				   y_of(svg, mark.value));
}

static void choose_panel(struct svg_writer *svg, const struct panel *panel)
{
	svg->height = panel->boolean ? BOOLEAN_HEIGHT : MAX(400 / svg->figure->nr_panels, 150);
	svg->values = panel_axis(panel, MIN(svg->height / 24, 10));
}

static void write_panel(struct svg_writer *svg, const struct panel *panel)
{
	choose_panel(svg, panel);
	fputs("<g class=\"panel\">\n", svg->to);
	write_legend(svg, panel);
	write_grid(svg);
	write_unit(svg, panel);
	for (int i = 0; i < panel->nr_lines; i++)
		write_line(svg, &panel->lines[i], i);
	for (int i = 0; i < panel->nr_lines; i++)
		write_marks(svg, panel, i);
	fputs("</g>\n", svg->to);
	svg->y += svg->height;
}

static void write_time_axis(struct svg_writer *svg)
{
	char *caption = must(printable(svg->figure->dataset->caption));

	svg->y += LINE_HEIGHT * 2 / 3;
	for (int i = 0; i < svg->times.ticks; i++)
		write_text(svg, "time", x_of_tick(svg, i), svg->y, "text-anchor=\"middle\"",
			   axis_label(&svg->times, i).text);
	svg->y += LINE_HEIGHT;
	write_text(svg, "caption", x_of(svg, 0.5), svg->y, "text-anchor=\"middle\"", caption);
	free(caption);
}

static void write_notes(struct svg_writer *svg)
{
	for (const char *rest = emstar_buf_data(svg->figure->notes); *rest;) {
		char *line = text_take_line(&rest, (RIGHT - svg->left) / LETTER_WIDTH);

		svg->y += LINE_HEIGHT;
		write_text(svg, "note", svg->left, svg->y, "fill=\"#b00020\"", line);
		free(line);
	}
}

static void write_body(struct svg_writer *svg)
{
	const struct figure *figure = svg->figure;

	for (int i = 0; i < figure->nr_panels; i++) {
		choose_panel(svg, &figure->panels[i]);
		svg->left =
			MAX(svg->left,
			    2 * BORDER + 6 + (LETTER_WIDTH + 1) * axis_label_width(&svg->values));
	}
	for (int i = 0; i < figure->nr_panels; i++)
		write_panel(svg, &figure->panels[i]);
	write_time_axis(svg);
	write_notes(svg);
	svg->y += BORDER;
}

void plot_draw_svg(const struct figure *figure, FILE *to)
{
	char *body = NULL;
	size_t len;
	struct svg_writer svg = { figure, must(open_memstream(&body, &len)),
				  figure_time_axis(figure, 10) };

	/* The height comes first in the file, but is known only at the end. */
	write_body(&svg);
	fclose(svg.to);
	fprintf(to,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
		SVG_WIDTH, svg.y, SVG_WIDTH, svg.y, (char *)must(body));
	free(body);
}
