// SPDX-License-Identifier: MIT
/* "emstar plot" draws numbers over time, from devices or from a recording, as text or as SVG. */

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../verbs.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/screen.h"
#include "plot.h"

#define NOT_GIVEN (-1)
#define DEFAULT_WINDOW EMSTAR_SEC(10)
/* Times are added and subtracted, so one that is meant as "for ever" is cut to this. */
#define LONGEST (INT64_MAX / 4)

#define MCAP_MAGIC "\x89MCAP"

struct plot {
	struct chart chart;
	struct live_options live;
	const char *file;
	const char *svg;
	const char *last;
	int64_t from;
	int64_t to;
};

/* This knows a recording under any name, and each file of a ring. */
static bool is_recording(const char *path)
{
	char start[sizeof(MCAP_MAGIC)] = "";
	struct stat info;
	FILE *file = !stat(path, &info) && S_ISREG(info.st_mode) ? fopen(path, "re") : NULL;
	bool found = file && fgets(start, sizeof(start), file) && !strcmp(start, MCAP_MAGIC);

	if (file)
		fclose(file);
	return found;
}

/* Finds a wrong --svg before the data is collected, and not after. */
static int check_svg(const struct plot *plot)
{
	struct stat info;
	char *copy;
	int err;

	if (!plot->svg || !strcmp(plot->svg, "-"))
		return EXIT_SUCCESS;
	if (is_recording(plot->svg) || (plot->file && !strcmp(plot->svg, plot->file)))
		return fail("will not overwrite the recording %s; give --svg another name",
			    plot->svg);
	copy = must(strdup(plot->svg));
	if (!stat(plot->svg, &info))
		err = S_ISDIR(info.st_mode) ? EISDIR : access(plot->svg, W_OK) ? errno : 0;
	else
		err = errno != ENOENT || !*copy || access(dirname(copy), W_OK) ? errno : 0;
	free(copy);
	return err ? fail("cannot write %s: %s", plot->svg, strerror(err)) : EXIT_SUCCESS;
}

static int write_svg(const struct figure *figure, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "we") : stdout;
	bool failed;

	if (!file)
		return fail("cannot write %s: %m", path);
	plot_draw_svg(figure, file);
	if (file == stdout)
		return flush_output();
	failed = ferror(file);
	return fclose(file) || failed ? fail("cannot write %s: %m", path) : EXIT_SUCCESS;
}

static size_t size_from(const char *variable, size_t otherwise)
{
	uint64_t size;

	return take_count(getenv(variable) ?: "", &size) ? otherwise : MIN(size, 1000);
}

/* A line is left for the shell's prompt. */
static struct extent room_for_text(void)
{
	struct extent room = screen_size();

	if (isatty(STDOUT_FILENO))
		return (struct extent){ room.lines - 1, room.width };
	return (struct extent){ size_from("LINES", room.lines), size_from("COLUMNS", room.width) };
}

static int print_text(const struct figure *figure, struct extent room)
{
	char *text = plot_draw_text(figure, &room, true);

	if (!text)
		return fail("the plot needs %zu columns; widen the terminal, or use --svg",
			    room.width);
	fputs(text, stdout);
	free(text);
	return flush_output();
}

static int fail_empty(const struct plot *plot, const struct figure *figure)
{
	const char *notes = emstar_buf_data(figure->notes);

	for (const char *end; (end = strchr(notes, '\n')); notes = end + 1)
		say("%.*s", (int)(end - notes), notes);
	if (plot->file)
		return fail("nothing to plot: %s has no such numbers%s", plot->file,
			    plot->from > 0 || plot->to != NOT_GIVEN ? " in that time" : "");
	return fail("nothing to plot: no number has arrived; see what there is with 'emstar ls', "
		    "or take a stream's earlier records with --last all");
}

static int draw(const struct plot *plot)
{
	struct extent room = room_for_text();
	struct figure *figure = figure_new(&plot->chart, plot->svg ? SVG_WIDTH : 2 * room.width);
	int status;

	if (!figure->has_points)
		status = fail_empty(plot, figure);
	else
		status = plot->svg ? write_svg(figure, plot->svg) : print_text(figure, room);
	figure_free(figure);
	return status;
}

static int plot_file(struct plot *plot)
{
	bool damaged = false;

	if (plot->live.timeout != NOT_GIVEN || plot->live.window || plot->last)
		usage_error(&plot_verb, "--timeout, --window and --last are for live devices; "
					"with --file, use --from and --to");
	plot->chart.from = MAX(plot->from, 0);
	plot->chart.to = plot->to == NOT_GIVEN ? EMSTAR_FOREVER : plot->to;
	if (plot->chart.to <= plot->chart.from)
		usage_error(&plot_verb, "--to must be later than --from");
	if (check_svg(plot) || plot_read_file(&plot->chart, plot->file, &damaged))
		return EXIT_FAILURE;
	return draw(plot) || damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int plot_live(struct plot *plot)
{
	struct live_options *live = &plot->live;
	const char *expected;
	int status;

	if (plot->from != NOT_GIVEN || plot->to != NOT_GIVEN)
		usage_error(&plot_verb, "--from and --to need --file");
	live->on_screen = !plot->svg && screen_exists();
	live->timeout = live->timeout == NOT_GIVEN ? EMSTAR_FOREVER : live->timeout;
	live->window = MIN(live->window, LONGEST) ?: live->on_screen ? DEFAULT_WINDOW : 0;
	expected = take_backlog(plot->last ?: live->window ? "all" : "0", &live->backlog);
	if (expected)
		usage_error(&plot_verb, "--last takes %s, not '%s'", expected, plot->last);
	status = check_svg(plot) ?: plot_read_live(&plot->chart, live);
	return status == PLOT_QUIT ? EXIT_SUCCESS : status ?: draw(plot);
}

static void take_operands(struct chart *chart, struct words words)
{
	if (words.count > SERIES_MAX)
		usage_error(&plot_verb, "a plot has at most %d series", SERIES_MAX);
	for (int i = 0; i < words.count; i++) {
		if (!*words.word[i])
			usage_error(&plot_verb, "the name of the device is empty");
		chart->operands[chart->nr_operands++].text = words.word[i];
	}
}

static int run_plot(int argc, char **argv)
{
	struct plot plot = { .live.timeout = NOT_GIVEN, .from = NOT_GIVEN, .to = NOT_GIVEN };
	const struct flag flags[] = {
		{ "svg", 's', "FILE", take_text, &plot.svg,
		  "write the picture as SVG; - is standard output" },
		{ "file", 'f', "FILE", take_text, &plot.file,
		  "read a recording, and not the devices" },
		{ "from", 0, "TIME", take_duration, &plot.from,
		  "start this long after the recording began" },
		{ "to", 0, "TIME", take_duration, &plot.to,
		  "end this long after the recording began" },
		{ "timeout", 't', "TIME", take_duration, &plot.live.timeout,
		  "stop reading the devices after this long, and draw" },
		{ "window", 'w', "TIME", take_deadline, &plot.live.window,
		  "show only the newest data (default on a terminal: 10s)" },
		{ "last", 'l', "N", take_text, &plot.last,
		  "start with a stream's last N records, or all" },
		{},
	};
	int status;

	take_operands(&plot.chart, parse_args(&plot_verb, flags, argc, argv).operands);
	status = plot.file ? plot_file(&plot) : plot_live(&plot);
	chart_release(&plot.chart);
	return status;
}

const struct verb plot_verb = {
	.name = "plot",
	.operands = "[OPTION...] NAME[.FIELD]...",
	.summary = "Draw numbers over time, live or from a recording",
	.details =
		"A FIELD is a path such as pose.x or gains[1]. A typed device, a structure or\n"
		"an array stands for all its numbers, up to 16 in a plot. If a device has no\n"
		"schema, its text is the number. On a terminal it is a live view, which q ends.\n"
		"Otherwise, or with --svg, it collects until --timeout, SIGINT or SIGTERM, and\n"
		"then draws once.\n",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_plot,
};
