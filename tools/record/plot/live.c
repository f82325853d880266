// SPDX-License-Identifier: MIT
/* Fills a dataset from devices until it is told to stop, and may show it as it fills. */

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <emstar/signal.h>
#include <emstar/timer.h>

#include "cli/alloc.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "cli/screen.h"
#include "cli/text.h"
#include "plot.h"
#include "reader.h"

#define TICK EMSTAR_MS(100)

struct live {
	struct readers readers;
	const struct live_options *options;
};

static void advance(struct live *live)
{
	struct dataset *dataset = live->readers.dataset;

	readers_update(&live->readers);
	dataset->to = emstar_now() - live->readers.start;
	if (live->options->window)
		dataset->from = dataset->to - live->options->window;
}

static int show(const struct dataset *dataset)
{
	struct extent size = screen_size();
	struct figure *figure = figure_new(dataset, 2 * size.width);
	char *text = plot_draw_text(figure, &size, false);
	int status;

	if (text) {
		status = screen_show_fitted(text);
	} else {
		text = format_text("too small:\nneeds %zux%zu", size.width, size.lines);
		status = screen_show(text);
	}
	free(text);
	figure_free(figure);
	return status;
}

static int on_tick(struct emstar_event *event, void *data)
{
	struct live *live = data;

	advance(live);
	if (live->options->on_screen && !live->readers.failure && show(live->readers.dataset))
		return quit(event, EXIT_FAILURE);
	return EMSTAR_RENEW;
}

static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	emstar_loop_quit(emstar_event_get_loop(event), TIMED_OUT);
	return EMSTAR_RENEW;
}

static int stop_at(struct emstar_loop *loop, int signo)
{
	return emstar_signal_add(loop, EMSTAR_OPTS(signal, .signo = signo, .handler = on_signal),
				 NULL);
}

static int start(struct live *live)
{
	struct emstar_loop *loop = live->readers.loop;
	int err = emstar_timer_add(
		loop, EMSTAR_OPTS(timer, .interval = TICK, .handler = on_tick, .data = live), NULL);

	if (!err && live->options->on_screen)
		err = screen_start(loop, on_tick, live);
	else if (!err)
		err = stop_at(loop, SIGINT) ?: stop_at(loop, SIGTERM);
	if (err)
		return fail("cannot start: %s", strerror(-err));
	return readers_start(&live->readers) ?: exit_on_broken_pipe(loop);
}

static int collect(struct live *live)
{
	const struct live_options *options = live->options;
	int status;

	if (!options->on_screen && options->timeout == EMSTAR_FOREVER && isatty(STDERR_FILENO))
		say("collecting; press Ctrl-C to draw");
	status = run_loop(live->readers.loop, options->timeout);
	/* After a signal, take what has arrived before it. */
	if (status == TIMED_OUT && !options->on_screen)
		status = run_loop(live->readers.loop, 0);
	screen_stop();
	if (live->readers.failure)
		return fail("%s", live->readers.failure);
	return status == TIMED_OUT ? EXIT_SUCCESS : status ?: PLOT_QUIT;
}

int plot_read_live(struct dataset *dataset, const struct live_options *options)
{
	struct live live = { { dataset, new_loop(), emstar_now(), options->backlog }, options };
	int status;

	if (!live.readers.loop)
		return EXIT_FAILURE;
	dataset->from = options->window ? -options->window : INT64_MIN;
	dataset->sliding = options->on_screen;
	dataset->caption = format_text("time since %s", format_time(live.readers.start).text);
	status = start(&live) ?: collect(&live);
	screen_stop();
	advance(&live);
	if (!dataset->sliding)
		dataset->from = MAX(dataset->from, live.readers.earliest);
	readers_release(&live.readers);
	emstar_loop_free(live.readers.loop);
	return status;
}
