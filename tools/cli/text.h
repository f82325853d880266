/* SPDX-License-Identifier: MIT */
/*
 * Formats text for output. Names and values can hold any bytes, but terminals, JSON and DOT need
 * UTF-8. Processes, durations and times are formatted here too.
 */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdarg.h>
#include <sys/types.h>

#include <emstar/listing.h>

/*
 * These return a string that the caller frees, or NULL if memory has run out. Control characters
 * and bytes that are not UTF-8 are escaped as \xNN.
 */
char *printable(const char *text);
char *printable_bytes(const char *text, size_t len);
char *vformat_printable(const char *format, va_list args) EMSTAR_PRINTF(1, 0);

bool is_utf8(const char *text, size_t len);

/*
 * Returns a copy with U+FFFD for each byte that is not UTF-8, and updates *@len. Exits if memory
 * has run out.
 */
char *replace_invalid_utf8(const char *text, size_t *len);

/* Counts the characters in printable text. */
size_t text_width(const char *text);

/* Returns what follows the first @count characters of printable text. */
const char *text_skip(const char *text, size_t count);

/*
 * Returns a copy of printable text, which the caller frees, or exits. If the text has more than
 * @width characters, '~' replaces enough of its start to make it fit.
 */
char *text_cut_start(const char *text, size_t width);

/*
 * Takes a line of at most @width characters from the printable text at *@rest. The line ends at the
 * first newline, or else at a space if it can. Returns a copy that the caller frees, or exits.
 */
char *text_take_line(const char **rest, size_t width);

struct process_text {
	char text[80];
};

/* Formats a process as "gps[20]". The name is not escaped: use printable() for that. */
struct process_text format_process(const char *name, pid_t pid);
/* The same for a device's owner, or "-" if the device is vacant */
struct process_text format_owner(const struct emstar_device_row *row);

struct duration_text {
	char text[24];
};

/* Rounds a duration for people: "250ms", "1.5s", "3m". */
struct duration_text format_duration(int64_t ns);

struct size_text {
	char text[24];
};

/* Rounds a number of bytes for people: "640B", "900KiB", "5.9MiB". */
struct size_text format_size(uint64_t bytes);

struct time_text {
	char text[40];
};

/* Formats a time from emstar_now() as local time: "2026-03-01T14:05:09.250+01:00". */
struct time_text format_time(int64_t time);

/* Likewise, for nanoseconds since 1970. */
struct time_text format_time_of_day(int64_t time);

#endif
