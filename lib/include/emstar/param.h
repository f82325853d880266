/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_PARAM_H
#define EMSTAR_PARAM_H

#include <emstar/buf.h>

EMSTAR_BEGIN_DECLS

/* The longest text of a value, in bytes, without the spaces around it */
#define EMSTAR_PARAM_TEXT_MAX 4096

/**
 * enum emstar_param_type - what an option or a command's argument holds
 * @EMSTAR_PARAM_INTEGER: 64 bits with a sign, in decimal, or in hexadecimal after 0x
 * @EMSTAR_PARAM_REAL: a finite double, with '.' as the decimal point whatever the locale
 * @EMSTAR_PARAM_BOOLEAN: true, yes, y, on or 1; or false, no, n, off or 0
 * @EMSTAR_PARAM_STRING: one line, with no control character but tab
 * @EMSTAR_PARAM_CHOICE: one of a list of words
 */
enum emstar_param_type {
	EMSTAR_PARAM_INTEGER = 1,
	EMSTAR_PARAM_REAL = 2,
	EMSTAR_PARAM_BOOLEAN = 3,
	EMSTAR_PARAM_STRING = 4,
	EMSTAR_PARAM_CHOICE = 5,
};

/**
 * enum emstar_param_flags - how a command takes an argument
 * @EMSTAR_PARAM_REQUIRED: it must be given, and so has no default
 * @EMSTAR_PARAM_POSITIONAL: it may also be given without its key, as in "restart gps"
 */
enum emstar_param_flags {
	EMSTAR_PARAM_REQUIRED = 1 << 0,
	EMSTAR_PARAM_POSITIONAL = 1 << 1,
};

/**
 * struct emstar_param - the values that an option or a command's argument can take
 * @name: an argument's key; an option has none
 * @type: an &enum emstar_param_type
 * @flags: for an argument, a set of &enum emstar_param_flags
 * @initial: the default, written as a user would write it
 * @min: the least integer or real, or the fewest bytes of a string, as text; NULL for no limit
 * @max: the greatest integer or real, or the most bytes of a string, as text; NULL for no limit
 * @choices: the words of a choice, as in "off|eco|comfort"
 * @help: a few words for the usage text and for `emstar describe`; or NULL
 * @reserved: must be 0
 */
struct emstar_param {
	const char *name;
	uint32_t type;
	uint32_t flags;
	const char *initial;
	const char *min;
	const char *max;
	const char *choices;
	const char *help;
	uint64_t reserved[2];
};

/**
 * struct emstar_scalar - the value of an option or of a command's argument
 * @integer: the value of an integer; 0 or 1 for a boolean; the index of a choice; the length of a
 *           string
 * @real: the value of a real; for other types, the same as @integer
 * @text: the value of a string. For other types, the value in its standard text form, which parses
 *        back to exactly the same value.
 * @given: false if the value is only a default
 */
struct emstar_scalar {
	int64_t integer;
	double real;
	const char *text;
	bool given;
};

/**
 * emstar_param_parse() - read a value as people type it
 * @param: what the value may be
 * @text: the value. Spaces and line ends around it are ignored, and so is letter case except in a
 *        string. It need not be NUL-terminated.
 * @len: its length
 * @buf: is emptied, and then holds the value's text; or, after -EINVAL or -ERANGE, a phrase that
 *       gives the cause, such as "'99' is above the maximum, 30"
 * @value: receives the value, whose text is borrowed from @buf; unchanged after an error
 *
 * Context: Any thread.
 * Return: 0; -EINVAL if the text is not of the type or @param is wrong; -ERANGE if the value is
 * outside the limits; or an error of @buf.
 */
EMSTAR_EXPORT int emstar_param_parse(const struct emstar_param *param, const char *text, size_t len,
				     struct emstar_buf *buf, struct emstar_scalar *value);

EMSTAR_END_DECLS

#endif
