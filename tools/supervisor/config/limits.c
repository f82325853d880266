// SPDX-License-Identifier: MIT
/* The keys limit-NAME, one for each resource limit. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "setting.h"

/* Numbers are read as doubles, which are exact up to here. */
#define VALUE_MAX (UINT64_C(1) << 52)

const struct limit_kind limit_kinds[LIMIT_KINDS] = {
	{ "as", "AS", RLIMIT_AS, 'v', LIMIT_BYTES },
	{ "core", "CORE", RLIMIT_CORE, 'c', LIMIT_BYTES },
	{ "cpu", "CPU", RLIMIT_CPU, 't', LIMIT_SECONDS },
	{ "data", "DATA", RLIMIT_DATA, 'd', LIMIT_BYTES },
	{ "fsize", "FSIZE", RLIMIT_FSIZE, 'f', LIMIT_BYTES },
	{ "locks", "LOCKS", RLIMIT_LOCKS, 'x', LIMIT_COUNT },
	{ "memlock", "MEMLOCK", RLIMIT_MEMLOCK, 'l', LIMIT_BYTES },
	{ "msgqueue", "MSGQUEUE", RLIMIT_MSGQUEUE, 'q', LIMIT_BYTES },
	{ "nice", "NICE", RLIMIT_NICE, 'e', LIMIT_COUNT, 40 },
	{ "nofile", "NOFILE", RLIMIT_NOFILE, 'n', LIMIT_COUNT },
	{ "nproc", "NPROC", RLIMIT_NPROC, 'u', LIMIT_COUNT },
	{ "rss", "RSS", RLIMIT_RSS, 'm', LIMIT_BYTES },
	{ "rtprio", "RTPRIO", RLIMIT_RTPRIO, 'r', LIMIT_COUNT, 99 },
	{ "rttime", "RTTIME", RLIMIT_RTTIME, 'R', LIMIT_MICROSECONDS },
	{ "sigpending", "SIGPENDING", RLIMIT_SIGPENDING, 'i', LIMIT_COUNT },
	{ "stack", "STACK", RLIMIT_STACK, 's', LIMIT_BYTES },
};

/* @unit is the part of @text that follows its number. */
static bool parse_amount(const struct limit_kind *kind, const char *text, const char *unit,
			 uint64_t *value)
{
	int64_t ns;

	/* parse_size() gives 0 for an unknown unit, so only a zero may come out as 0. */
	if (kind->unit == LIMIT_COUNT || kind->unit == LIMIT_BYTES)
		return (*unit ? kind->unit == LIMIT_BYTES : !strchr(text, '.')) &&
		       parse_size(text, strtod(text, NULL) > 0, kind->max ?: VALUE_MAX, value);
	if (take_duration(text, &ns) || ns > EMSTAR_SEC(3600) * SYSTEM_HOURS_MAX)
		return false;
	*value = (ns + 500) / 1000;
	/* A bare number would be seconds in this file, but microseconds to ulimit and systemd. */
	if (kind->unit == LIMIT_MICROSECONDS)
		return !ns || (*unit && *value);
	if (*value % 1000000)
		return false;
	*value /= 1000000;
	return true;
}

static bool parse_value(const struct limit_kind *kind, char *text, rlim_t *value)
{
	const char *unit;
	uint64_t amount;

	text += strspn(text, " ");
	for (char *end = strchr(text, '\0'); end > text && end[-1] == ' ';)
		*--end = '\0';
	if (!strcasecmp(text, "unlimited") || !strcasecmp(text, "infinity")) {
		*value = RLIM_INFINITY;
		return true;
	}
	unit = text + strspn(text, "0123456789.");
	if (!strpbrk(text, "0123456789") || unit == text || strpbrk(unit, "0123456789xX") ||
	    !parse_amount(kind, text, unit, &amount))
		return false;
	*value = amount;
	return true;
}

static bool fail_value(const struct setting *setting, const struct limit_kind *kind)
{
	static const char *const values[] = {
		[LIMIT_COUNT] = "a whole number",
		[LIMIT_BYTES] = "a size such as 4096 or 64M",
		[LIMIT_SECONDS] = "a time in whole seconds, such as 90s or 2h",
		[LIMIT_MICROSECONDS] = "a time with a unit, such as 500us or 200ms",
	};
	char range[40] = "", what[160];

	if (kind->max)
		snprintf(range, sizeof(range), " from 0 to %d", (int)kind->max);
	snprintf(what, sizeof(what), "%s%s, or unlimited, or two such values as SOFT:HARD",
		 values[kind->unit], range);
	return setting_fail(setting, what);
}

bool set_limit(const struct setting *setting, int index)
{
	const struct limit_kind *kind = &limit_kinds[index];
	struct rlimit *limit = &setting->module->process.limits[index];
	char *hard = setting_join(setting), *soft = strsep(&hard, ":");

	if (!soft)
		return false;
	if (!parse_value(kind, soft, &limit->rlim_cur) ||
	    !parse_value(kind, hard ?: soft, &limit->rlim_max))
		return fail_value(setting, kind);
	if (limit->rlim_cur > limit->rlim_max)
		return setting_fail(setting, "SOFT:HARD with SOFT no higher than HARD");
	setting->module->process.has_limit[index] = true;
	return true;
}

struct limit_text format_limit_value(const struct limit_kind *kind, rlim_t value)
{
	static const char *const units[][4] = {
		[LIMIT_COUNT] = { "" },
		[LIMIT_BYTES] = { "", "K", "M", "G" },
		[LIMIT_SECONDS] = { "s" },
		[LIMIT_MICROSECONDS] = { "us", "ms", "s" },
	};
	unsigned int factor = kind->unit == LIMIT_BYTES ? 1024 : 1000, step = 0;
	struct limit_text result = { "unlimited" };

	if (value == RLIM_INFINITY)
		return result;
	for (; value && !(value % factor) && step < 3 && units[kind->unit][step + 1]; step++)
		value /= factor;
	snprintf(result.text, sizeof(result.text), "%llu%s", (unsigned long long)value,
		 units[kind->unit][step]);
	return result;
}

struct limit_text format_limit(const struct limit_kind *kind, const struct rlimit *limit)
{
	struct limit_text soft = format_limit_value(kind, limit->rlim_cur), both;

	if (limit->rlim_cur == limit->rlim_max)
		return soft;
	snprintf(both.text, sizeof(both.text), "%.23s:%.23s", soft.text,
		 format_limit_value(kind, limit->rlim_max).text);
	return both;
}
