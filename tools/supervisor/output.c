// SPDX-License-Identifier: MIT
/* Reads a module's output into a buffer of fixed size, and splits it into lines. */

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <emstar/stream.h>

#include "console.h"
#include "supervisor.h"

/* Limits updates of run/status, or a module that prints a lot would cause one in every round. */
#define STATUS_LAG EMSTAR_MS(100)

/* The most that a pipe can hold without privilege. A terminal holds less. */
#define DRAIN_MAX (1 << 20)

/* Returns how much of @line fits in @room, with no character cut in two. */
static size_t fit(const char *line, size_t len, size_t room)
{
	size_t kept = MIN(len, room);

	for (int i = 0; i < 3 && kept < len && (line[kept] & 0xc0) == 0x80; i++)
		kept--;
	return kept;
}

static void to_string(char *to, size_t size, const char *line, size_t len)
{
	size_t kept = fit(line, len, size - 1);

	for (size_t i = 0; i < kept; i++)
		to[i] = line[i] && line[i] != '\t' ? line[i] : ' ';
	to[kept] = '\0';
}

void output_log_line(struct unit *unit, const char *line, size_t len)
{
	char record[OUTPUT_LINE_MAX + 1];

	memcpy(record, line, len);
	record[len] = '\n';
	emstar_stream_append(unit->log, record, len + 1, 0);
	if (!len)
		return;
	to_string(unit->last_line, sizeof(unit->last_line), line, len);
	devices_update(unit->supervisor, STATUS_LAG);
}

static void take_line(struct unit *unit, const char *line, size_t len)
{
	char text[OUTPUT_LINE_MAX + 1];

	output_log_line(unit, line, len);
	to_string(text, sizeof(text), line, len);
	console_relay(unit->module->name, text);
}

static void take_lines(struct unit *unit)
{
	struct attempt *attempt = &unit->attempt;
	const char *line = attempt->line, *end = line + attempt->line_len;

	for (;;) {
		const char *newline = memchr(line, '\n', end - line), *stop = newline ?: end;
		size_t len = stop - line - (stop > line && stop[-1] == '\r');
		size_t taken = fit(line, len, OUTPUT_LINE_MAX);

		if (taken == len && !newline)
			break;
		take_line(unit, line, taken);
		line = taken < len ? line + taken : newline + 1;
	}
	attempt->line_len = end - line;
	memmove(attempt->line, line, attempt->line_len);
}

ssize_t output_read(struct unit *unit)
{
	struct attempt *attempt = &unit->attempt;
	ssize_t len = read(attempt->output.fd, attempt->line + attempt->line_len,
			   sizeof(attempt->line) - attempt->line_len);

	if (len > 0) {
		attempt->line_len += len;
		take_lines(unit);
	}
	return len;
}

void output_drain(struct unit *unit)
{
	struct attempt *attempt = &unit->attempt;
	/* Bounded, since a process outside the tree may hold the other end and write for ever. */
	ssize_t left = DRAIN_MAX, len;

	while (left > 0 && (len = output_read(unit)) > 0)
		left -= len;
	if (attempt->line_len)
		take_line(unit, attempt->line, MIN(attempt->line_len, OUTPUT_LINE_MAX));
	attempt->line_len = 0;
}
