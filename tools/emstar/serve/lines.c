// SPDX-License-Identifier: MIT
/*
 * Reads standard input and splits it into lines. Other processes share that open file, so it is
 * left blocking, and is read only once each time that it is ready.
 */

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/timer.h>

#include "cli/alloc.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "lines.h"

#define CHUNK_SIZE (16 << 10)

/* The most chunks that lines_start() reads, since the input may have no end */
#define FIRST_CHUNKS 64

/* How long to stop polling a terminal while another job is in its foreground */
#define TERMINAL_PAUSE EMSTAR_MS(250)

static void take_partial(struct lines *lines)
{
	lines->take(emstar_buf_data(lines->partial), emstar_buf_len(lines->partial), lines->data);
	emstar_buf_reset(lines->partial);
}

static void overflow(struct lines *lines)
{
	if (!lines->too_long)
		say_ratelimited("%s: line %" PRIu64 " is longer than %zu bytes, so %s", lines->name,
				lines->number + 1, lines->limit, lines->if_too_long);
	if (!lines->splits)
		emstar_buf_reset(lines->partial);
	lines->too_long = true;
	take_partial(lines);
}

static bool is_skipping(const struct lines *lines)
{
	return lines->too_long && !lines->splits;
}

static void add_to_line(struct lines *lines, const char *bytes, size_t len)
{
	while (len && !is_skipping(lines)) {
		size_t part = MIN(len, lines->limit - emstar_buf_len(lines->partial));

		if (part)
			emstar_buf_append(lines->partial, bytes, part);
		else
			overflow(lines);
		bytes += part;
		len -= part;
	}
}

static void end_line(struct lines *lines)
{
	size_t len = emstar_buf_len(lines->partial);

	if (len && emstar_buf_data(lines->partial)[len - 1] == '\r')
		emstar_buf_truncate(lines->partial, len - 1);
	add_to_line(lines, "\n", 1);
	if (!is_skipping(lines))
		take_partial(lines);
	lines->too_long = false;
	lines->number++;
}

static void split(struct lines *lines, const char *bytes, const char *end)
{
	const char *newline;

	while ((newline = memchr(bytes, '\n', end - bytes))) {
		add_to_line(lines, bytes, newline - bytes);
		end_line(lines);
		bytes = newline + 1;
	}
	add_to_line(lines, bytes, end - bytes);
}

static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static int read_chunk(struct lines *lines)
{
	char chunk[CHUNK_SIZE];
	ssize_t len = read(STDIN_FILENO, chunk, sizeof(chunk));
	int err = errno;

	if (len < 0 && (err == EAGAIN || err == EINTR || (err == EIO && in_background())))
		return EXIT_SUCCESS;
	/* EBADF counts as the end, since nohup replaces a terminal with an unreadable file. */
	if (len < 0 && err != EBADF)
		return fail("%s: cannot read standard input: %s", lines->name, strerror(err));

	lines->ended = len <= 0;
	if (!lines->ended)
		split(lines, chunk, chunk + len);
	else if (emstar_buf_len(lines->partial))
		end_line(lines);
	return EXIT_SUCCESS;
}

static int watch_input(struct lines *lines, struct emstar_loop *loop);

static int on_pause_over(struct emstar_event *timer, void *lines)
{
	if (watch_input(lines, emstar_event_get_loop(timer)))
		return quit(timer, EXIT_FAILURE);
	return EMSTAR_DONE;
}

/* Input that is typed for another job keeps the terminal readable, so the loop would spin. */
static int pause_input(struct lines *lines, struct emstar_event *input)
{
	int err = emstar_timer_add(emstar_event_get_loop(input),
				   EMSTAR_OPTS(timer, .interval = TERMINAL_PAUSE,
					       .handler = on_pause_over, .data = lines),
				   NULL);

	return err ? EMSTAR_RENEW : EMSTAR_DONE;
}

static int on_input(struct emstar_event *input, int fd, uint32_t revents, void *data)
{
	struct lines *lines = data;

	if (in_background())
		return pause_input(lines, input);
	if (read_chunk(lines))
		return quit(input, EXIT_FAILURE);
	return lines->ended ? EMSTAR_DONE : EMSTAR_RENEW;
}

static int watch_input(struct lines *lines, struct emstar_loop *loop)
{
	int err = emstar_fd_add(loop,
				EMSTAR_OPTS(fd, .fd = STDIN_FILENO, .events = POLLIN,
					    .handler = on_input, .data = lines),
				NULL);

	if (err)
		return fail("%s: cannot watch standard input: %s", lines->name, strerror(-err));
	return EXIT_SUCCESS;
}

int lines_start(struct lines *lines, struct emstar_loop *loop)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	/* A server that was started with '&' must not be stopped for reading its terminal. */
	signal(SIGTTIN, SIG_IGN);
	/* Allocate the whole buffer now, so that no line is lost later for lack of memory. */
	if (emstar_buf_new(lines->limit, &lines->partial) ||
	    !emstar_buf_extend(lines->partial, lines->limit))
		must(NULL);
	emstar_buf_reset(lines->partial);

	for (int i = 0; i < FIRST_CHUNKS && !lines->ended && poll(&input, 1, 0) > 0; i++)
		if (read_chunk(lines))
			return EXIT_FAILURE;
	return lines->ended ? EXIT_SUCCESS : watch_input(lines, loop);
}

void lines_release(struct lines *lines)
{
	emstar_buf_free(lines->partial);
}
