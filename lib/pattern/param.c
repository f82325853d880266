// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/real.h"
#include "pattern/param.h"

#define CAUSE_ROOM 256

/* Words for false and true alternate, and the first two are the usual spellings. */
#define BOOLEANS "false|true|no|yes|n|y|off|on|0|1"
#define NUMBER_MAX 400

const struct emstar_scalar emstar_scalar_none = { .text = "" };

struct emstar_text emstar_param_next_choice(const char **list)
{
	struct emstar_text word = { *list, strcspn(*list, "|") };

	*list = word.data[word.len] ? word.data + word.len + 1 : NULL;
	return emstar_text_trim(word);
}

/* Returns the word's index, or -EINVAL. */
static int find_word(const char *list, struct emstar_text text, struct emstar_text *word)
{
	for (int i = 0; list; i++) {
		*word = emstar_param_next_choice(&list);
		if (emstar_text_equal(*word, text))
			return i;
	}
	return -EINVAL;
}

/* A leading zero does not mean octal. */
static int integer_base(const char *text)
{
	text += *text == '+' || *text == '-';
	return text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? 16 : 10;
}

static int read_number(bool real, struct emstar_text text, struct emstar_scalar *value)
{
	char number[NUMBER_MAX + 1], *end;

	if (!text.len || text.len > NUMBER_MAX)
		return -EINVAL;
	*(char *)mempcpy(number, text.data, text.len) = '\0';
	errno = 0;
	if (real)
		value->real = strtod(number, &end);
	else
		value->integer = strtoll(number, &end, integer_base(number));
	if (*end)
		return -EINVAL;
	/* A real that is too small to hold exactly is rounded, like any other. */
	if (real && isfinite(value->real))
		return 0;
	if (errno == ERANGE)
		return -ERANGE;
	return real ? -EINVAL : 0;
}

/* Parses @text as the param's type, and appends the value's normalized text to @buf. */
static int convert(const struct emstar_param *param, struct emstar_text text,
		   struct emstar_buf *buf, struct emstar_scalar *value)
{
	int ret = 0;

	switch (param->type) {
	case EMSTAR_PARAM_INTEGER:
		ret = read_number(false, text, value);
		emstar_buf_printf(buf, "%" PRId64, value->integer);
		break;
	case EMSTAR_PARAM_REAL:
		ret = read_number(true, text, value);
		emstar_print_double(buf, value->real);
		return ret;
	case EMSTAR_PARAM_BOOLEAN:
		ret = find_word(BOOLEANS, text, &text);
		value->integer = ret % 2;
		emstar_buf_puts(buf, value->integer ? "true" : "false");
		break;
	case EMSTAR_PARAM_CHOICE:
		ret = find_word(param->choices, text, &text);
		value->integer = ret;
		emstar_buf_append(buf, text.data, text.len);
		break;
	default:
		value->integer = text.len;
		emstar_buf_append(buf, text.data, text.len);
	}
	value->real = value->integer;
	return ret < 0 ? ret : 0;
}

static int read_limit(const struct emstar_param *param, const char *text,
		      struct emstar_scalar *limit)
{
	*limit = emstar_scalar_none;
	return read_number(param->type == EMSTAR_PARAM_REAL, emstar_text_trim(emstar_text_of(text)),
			   limit);
}

static int compare(const struct emstar_param *param, const struct emstar_scalar *value,
		   const char *text)
{
	struct emstar_scalar limit;

	if (!text || read_limit(param, text, &limit))
		return 0;
	if (param->type == EMSTAR_PARAM_REAL)
		return (value->real > limit.real) - (value->real < limit.real);
	return (value->integer > limit.integer) - (value->integer < limit.integer);
}

static void describe_type(const struct emstar_param *param, struct emstar_buf *buf)
{
	static const char *const types[] = {
		[EMSTAR_PARAM_INTEGER] = "an integer",	  [EMSTAR_PARAM_REAL] = "a number",
		[EMSTAR_PARAM_BOOLEAN] = "true or false", [EMSTAR_PARAM_STRING] = "text",
		[EMSTAR_PARAM_CHOICE] = "one of ",
	};

	emstar_buf_printf(buf, "%s%s", types[param->type], param->choices ?: "");
}

void emstar_param_describe(const struct emstar_param *param, struct emstar_buf *buf)
{
	describe_type(param, buf);
	if (param->min && param->max)
		emstar_buf_printf(buf, ", from %s to %s", param->min, param->max);
	else if (param->min || param->max)
		emstar_buf_printf(buf, ", at %s %s", param->min ? "least" : "most",
				  param->min ?: param->max);
	if ((param->min || param->max) && param->type == EMSTAR_PARAM_STRING)
		emstar_buf_puts(buf, " bytes");
}

/* Replaces the contents of @buf with @text in quotes, to start an error message. */
static void quote_bad_value(struct emstar_buf *buf, struct emstar_text text)
{
	emstar_buf_reset(buf);
	emstar_text_quote(buf, text);
}

static int check_range(const struct emstar_param *param, struct emstar_text text,
		       struct emstar_buf *buf, const struct emstar_scalar *value)
{
	bool low = compare(param, value, param->min) < 0;

	if (!low && compare(param, value, param->max) <= 0)
		return 0;
	quote_bad_value(buf, text);
	emstar_buf_printf(buf, " is %s, %s%s", low ? "below the minimum" : "above the maximum",
			  low ? param->min : param->max,
			  param->type == EMSTAR_PARAM_STRING ? " bytes" : "");
	return -ERANGE;
}

static int read_value(const struct emstar_param *param, struct emstar_text text,
		      struct emstar_buf *buf, struct emstar_scalar *value)
{
	int err;

	if (text.len > EMSTAR_PARAM_TEXT_MAX) {
		emstar_buf_printf(buf, "the value is longer than %d bytes", EMSTAR_PARAM_TEXT_MAX);
		return -ERANGE;
	}
	if (emstar_text_flaw(text)) {
		emstar_buf_printf(buf, "the value %s", emstar_text_flaw(text));
		return -EINVAL;
	}
	err = convert(param, text, buf, value);
	if (!err)
		return check_range(param, text, buf, value) ?: emstar_buf_error(buf);

	quote_bad_value(buf, text);
	emstar_buf_puts(buf, err == -ERANGE ? " is too large for " : " is not ");
	describe_type(param, buf);
	if (param->type == EMSTAR_PARAM_REAL && memchr(text.data, ',', text.len))
		emstar_buf_puts(buf, "; write it with a decimal point and no commas");
	return err;
}

int emstar_param_reserve(const struct emstar_param *param, struct emstar_buf *buf)
{
	size_t rules = strlen(param->choices ?: "") + strlen(param->min ?: "") +
		       strlen(param->max ?: "");

	return emstar_buf_reserve(buf, EMSTAR_PARAM_TEXT_MAX + rules + CAUSE_ROOM);
}

int emstar_param_read(const struct emstar_param *param, struct emstar_text text,
		      struct emstar_buf *buf, struct emstar_scalar *value)
{
	struct emstar_scalar found = { .given = true };
	locale_t old = emstar_enter_c_locale();
	int err;

	emstar_buf_reset(buf);
	err = read_value(param, param->type == EMSTAR_PARAM_STRING ? text : emstar_text_trim(text),
			 buf, &found);
	emstar_leave_c_locale(old);
	found.text = emstar_buf_data(buf);
	if (!err)
		*value = found;
	return err;
}

static const char *find_range_error(const struct emstar_param *param)
{
	struct emstar_scalar min, max;

	if ((param->min || param->max) &&
	    (param->type == EMSTAR_PARAM_BOOLEAN || param->type == EMSTAR_PARAM_CHOICE))
		return "its type takes no minimum or maximum";
	if (param->min && read_limit(param, param->min, &min))
		return "its minimum is not a number of its type";
	if (param->max && read_limit(param, param->max, &max))
		return "its maximum is not a number of its type";
	if (param->min && compare(param, &min, param->max) > 0)
		return "its minimum is above its maximum";
	return NULL;
}

static const char *find_param_error(const struct emstar_param *param)
{
	if (param->type < EMSTAR_PARAM_INTEGER || param->type > EMSTAR_PARAM_CHOICE)
		return "its type is missing or unknown";
	if (param->flags & ~(EMSTAR_PARAM_REQUIRED | EMSTAR_PARAM_POSITIONAL) ||
	    param->reserved[0] || param->reserved[1])
		return "it has a flag or a field that this library does not know";
	if (param->flags & EMSTAR_PARAM_REQUIRED && param->initial)
		return "it is required, and yet has a default";
	if (!param->choices != (param->type != EMSTAR_PARAM_CHOICE))
		return "a choice needs choices, and no other type takes them";
	for (const char *list = param->choices; list;) {
		struct emstar_text word = emstar_param_next_choice(&list), duplicate;

		if (!word.len || emstar_text_flaw(word) || find_word(list, word, &duplicate) >= 0)
			return "one of its choices is empty, repeated or not printable";
	}
	return find_range_error(param);
}

int emstar_param_check(const struct emstar_param *param, struct emstar_buf *buf)
{
	locale_t old = emstar_enter_c_locale();
	const char *mistake = find_param_error(param);

	emstar_leave_c_locale(old);
	emstar_buf_reset(buf);
	return mistake ? emstar_buf_puts(buf, mistake) ?: -EINVAL : 0;
}

struct emstar_text emstar_param_initial(const struct emstar_param *param)
{
	const char *choices = param->choices;

	if (param->initial)
		return emstar_text_of(param->initial);
	if (choices)
		return emstar_param_next_choice(&choices);
	return emstar_text_of(param->type == EMSTAR_PARAM_STRING ? "" : "0");
}

int emstar_param_parse(const struct emstar_param *param, const char *text, size_t len,
		       struct emstar_buf *buf, struct emstar_scalar *value)
{
	int err = emstar_param_check(param, buf);

	if (err)
		return err;
	return emstar_param_read(param, emstar_text_trim((struct emstar_text){ text, len }), buf,
				 value);
}
