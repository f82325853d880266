/* SPDX-License-Identifier: MIT */
#ifndef SERVE_LINES_H
#define SERVE_LINES_H

#include <emstar/buf.h>
#include <emstar/loop.h>

/**
 * struct lines - the lines of standard input; the caller sets the first six members
 * @name: the device that they are for, for messages
 * @limit: the longest line, with its newline
 * @splits: a longer line is passed to @take in pieces, of which only the last has a newline. If
 *          false, @take gets zero bytes in its place.
 * @if_too_long: the rest of the message about a longer line, such as "it is split"
 * @take: gets each line, borrowed. It ends in one newline, even if the input had CRLF or none.
 * @data: passed to @take
 * @partial: the line so far
 * @number: how many lines have ended
 * @too_long: the present line is too long
 * @ended: the input is at its end
 */
struct lines {
	const char *name;
	size_t limit;
	bool splits;
	const char *if_too_long;
	void (*take)(const char *line, size_t len, void *data);
	void *data;
	struct emstar_buf *partial;
	uint64_t number;
	bool too_long;
	bool ended;
};

/*
 * Reads the lines that are already there, and leaves the rest to @loop. A later read error quits
 * the loop. Returns an exit status.
 */
int lines_start(struct lines *lines, struct emstar_loop *loop);

/* Call it once the loop has been freed. */
void lines_release(struct lines *lines);

#endif
