// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "alloc.h"
#include "text.h"

#define REPLACEMENT "\xef\xbf\xbd"

/*
 * Decodes the UTF-8 character at @text and returns its length, or 0 if it is not valid. mbrtowc()
 * is not used: it needs a UTF-8 locale, which a small system may not have, and it accepts more than
 * JSON does.
 */
static size_t decode(const char *text, size_t len, uint32_t *code)
{
	static const uint32_t min_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	unsigned char lead = *text;
	size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead > 0xf4 || size > len)
		return 0;

	*code &= 0x7f >> size;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < min_code[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

bool is_utf8(const char *text, size_t len)
{
	uint32_t code;

	for (size_t size; len && (size = decode(text, len, &code)); text += size)
		len -= size;
	return !len;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

char *printable_bytes(const char *text, size_t len)
{
	const char *end = text + len;
	char *copy = malloc(4 * len + 1);
	char *to = copy;

	if (!copy)
		return NULL;
	while (text < end) {
		uint32_t code;
		size_t size = decode(text, end - text, &code);

		if (size && !is_control(code)) {
			to = mempcpy(to, text, size);
			text += size;
		} else {
			to += sprintf(to, "\\x%02x", (unsigned char)*text++);
		}
	}
	*to = '\0';
	return copy;
}

char *printable(const char *text)
{
	return printable_bytes(text, strlen(text));
}

char *vformat_printable(const char *format, va_list args)
{
	char *raw, *text;

	if (vasprintf(&raw, format, args) < 0)
		return NULL;
	text = printable(raw);
	free(raw);
	return text;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

const char *text_skip(const char *text, size_t count)
{
	while (*text && ((*text & 0xc0) == 0x80 || count--))
		text++;
	return text;
}

char *replace_invalid_utf8(const char *text, size_t *len)
{
	const char *end = text + *len;
	char *copy = must(malloc(strlen(REPLACEMENT) * *len + 1));
	char *to = copy;

	while (text < end) {
		uint32_t code;
		size_t size = decode(text, end - text, &code);

		to = size ? mempcpy(to, text, size) : stpcpy(to, REPLACEMENT);
		text += size ?: 1;
	}
	*to = '\0';
	*len = to - copy;
	return copy;
}

char *text_cut_start(const char *text, size_t width)
{
	size_t full = text_width(text);

	if (full <= width)
		return must(strdup(text));
	return format_text("~%s", text_skip(text, full - width + 1));
}

char *text_take_line(const char **rest, size_t width)
{
	const char *start = *rest, *end = text_skip(start, width ?: 1);
	const char *separator = memchr(start, '\n', end - start + 1);

	if (!separator && *end)
		separator = memrchr(start + 1, ' ', end - start);
	*rest = separator ? separator + 1 : end;
	return must(strndup(start, (separator ?: end) - start));
}

struct process_text format_process(const char *name, pid_t pid)
{
	struct process_text result;

	snprintf(result.text, sizeof(result.text), "%s[%d]", *name ? name : "?", pid);
	return result;
}

struct process_text format_owner(const struct emstar_device_row *row)
{
	return row->vacant < 0 ? format_process(row->module, row->pid) :
				 (struct process_text){ "-" };
}

struct duration_text format_duration(int64_t ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "d", 86400e9 }, { "h", 3600e9 }, { "m", 60e9 }, { "s", 1e9 },
		{ "ms", 1e6 },	  { "us", 1e3 },   { "ns", 1 },
	};
	struct duration_text result = { "0s" };

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		double number = ns / units[i].ns;

		if (number < 1)
			continue;
		snprintf(result.text, sizeof(result.text), number < 10 ? "%.2g%s" : "%.0f%s",
			 number, units[i].name);
		break;
	}
	return result;
}

struct size_text format_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct size_text result;
	double number = bytes;
	size_t unit = 0;

	for (; number >= 1024 && unit + 1 < sizeof(units) / sizeof(*units); unit++)
		number /= 1024;
	snprintf(result.text, sizeof(result.text), number < 10 ? "%.2g%s" : "%.0f%s", number,
		 units[unit]);
	return result;
}

struct time_text format_time_of_day(int64_t time)
{
	struct time_text result = {};
	struct tm local;
	int64_t fraction;
	time_t seconds;
	long zone;
	size_t len;

	/* Round down, also for a time before 1970, as on a machine whose clock has not been set. */
	fraction = (time % EMSTAR_SEC(1) + EMSTAR_SEC(1)) % EMSTAR_SEC(1);
	seconds = time / EMSTAR_SEC(1) - (time < 0 && fraction);
	if (!localtime_r(&seconds, &local))
		return result;
	zone = labs(local.tm_gmtoff) / 60;
	len = strftime(result.text, sizeof(result.text), "%FT%T", &local);
	snprintf(result.text + len, sizeof(result.text) - len, ".%03d%c%02ld:%02ld",
		 (int)(fraction / EMSTAR_MS(1)), local.tm_gmtoff < 0 ? '-' : '+', zone / 60,
		 zone % 60);
	return result;
}

struct time_text format_time(int64_t time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return format_time_of_day(time + EMSTAR_SEC(now.tv_sec) + now.tv_nsec - emstar_now());
}
