// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/real.h"
#include "schema/scalar.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "values are little-endian, and an integer is the first bytes of a wider one");

#define NUMBER_MAX 400

static const struct {
	const char *name;
	uint8_t size;
	int64_t min;
	uint64_t max;
} types[] = {
	[0] = { "unknown" },
	[EMSTAR_FIELD_BOOL] = { "bool", 1 },
	[EMSTAR_FIELD_INT8] = { "int8", 1, INT8_MIN, INT8_MAX },
	[EMSTAR_FIELD_UINT8] = { "uint8", 1, 0, UINT8_MAX },
	[EMSTAR_FIELD_INT16] = { "int16", 2, INT16_MIN, INT16_MAX },
	[EMSTAR_FIELD_UINT16] = { "uint16", 2, 0, UINT16_MAX },
	[EMSTAR_FIELD_INT32] = { "int32", 4, INT32_MIN, INT32_MAX },
	[EMSTAR_FIELD_UINT32] = { "uint32", 4, 0, UINT32_MAX },
	[EMSTAR_FIELD_INT64] = { "int64", 8, INT64_MIN, INT64_MAX },
	[EMSTAR_FIELD_UINT64] = { "uint64", 8, 0, UINT64_MAX },
	[EMSTAR_FIELD_FLOAT32] = { "float32", 4 },
	[EMSTAR_FIELD_FLOAT64] = { "float64", 8 },
	[EMSTAR_FIELD_CHAR] = { "char", 1 },
	[EMSTAR_FIELD_NESTED] = { "message" },
	[EMSTAR_FIELD_STRING] = { "string" },
};

const char *emstar_field_type_name(uint32_t type)
{
	return types[type <= EMSTAR_FIELD_STRING ? type : 0].name;
}

size_t emstar_scalar_size(uint32_t type)
{
	return types[type].size;
}

static void print_integer(struct emstar_buf *buf, uint32_t type, const void *value)
{
	uint64_t bits = 0;

	memcpy(&bits, value, types[type].size);
	if (bits > types[type].max)
		emstar_buf_printf(buf, "%" PRId64, (int64_t)(bits | ~types[type].max));
	else
		emstar_buf_printf(buf, "%" PRIu64, bits);
}

static void print_real(struct emstar_buf *buf, uint32_t type, const void *value, bool json)
{
	size_t start = emstar_buf_len(buf);
	const char *quote = json ? "\"" : "";
	double real;
	float single;

	if (type == EMSTAR_FIELD_FLOAT32)
		real = *(float *)memcpy(&single, value, sizeof(single));
	else
		memcpy(&real, value, sizeof(real));

	if (isnan(real))
		emstar_buf_printf(buf, "%sNaN%s", quote, quote);
	else if (isinf(real))
		emstar_buf_printf(buf, "%s%sInfinity%s", quote, real < 0 ? "-" : "", quote);
	else if (type == EMSTAR_FIELD_FLOAT32)
		emstar_print_float(buf, (float)real);
	else
		emstar_print_double(buf, real);
	/* Readers of JSON would make an integer of it, and lose the sign of -0. */
	if (json && isfinite(real) && !strpbrk(emstar_buf_data(buf) + start, ".e"))
		emstar_buf_puts(buf, ".0");
}

void emstar_scalar_print(struct emstar_buf *buf, uint32_t type, const void *value, bool json)
{
	if (type == EMSTAR_FIELD_BOOL)
		emstar_buf_puts(buf, *(const uint8_t *)value ? "true" : "false");
	else if (emstar_scalar_is_real(type))
		print_real(buf, type, value, json);
	else
		print_integer(buf, type, value);
}

static int parse_bool(struct emstar_text text, uint8_t *value)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", "off", "on" };

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		if (emstar_text_equal(text, emstar_text_of(words[i]))) {
			*value = i % 2;
			return 0;
		}
	}
	return -EINVAL;
}

/* A leading zero does not mean octal. "3.0" is accepted, since some writers of JSON give that. */
static int parse_integer(uint32_t type, const char *text, void *value)
{
	bool negative = *text == '-';
	const char *digits = text + (negative || *text == '+');
	bool hex = digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X');
	uint64_t magnitude;
	char *end;

	if (*digits < '0' || *digits > '9')
		return -EINVAL;
	errno = 0;
	magnitude = strtoull(digits, &end, hex ? 16 : 10);
	if (*end == '.' && !hex)
		end += 1 + strspn(end + 1, "0");
	if (*end)
		return -EINVAL;
	if (errno || magnitude > (negative ? -(uint64_t)types[type].min : types[type].max))
		return -ERANGE;
	if (negative)
		magnitude = -magnitude;
	memcpy(value, &magnitude, types[type].size);
	return 0;
}

/* A real that is too small to hold exactly is rounded, like any other. */
static int parse_real(uint32_t type, const char *text, void *value)
{
	bool is_single = type == EMSTAR_FIELD_FLOAT32;
	float single = 0;
	double real;
	char *end;

	errno = 0;
	if (is_single)
		real = single = strtof(text, &end);
	else
		real = strtod(text, &end);
	if (*end || end == text)
		return -EINVAL;
	if (errno == ERANGE && isinf(real))
		return -ERANGE;
	memcpy(value, is_single ? (void *)&single : (void *)&real, types[type].size);
	return 0;
}

int emstar_scalar_parse(uint32_t type, struct emstar_text text, void *value)
{
	char number[NUMBER_MAX + 1];

	if (type == EMSTAR_FIELD_BOOL)
		return parse_bool(text, value);
	if (text.len > NUMBER_MAX || memchr(text.data, '\0', text.len))
		return -EINVAL;
	*(char *)mempcpy(number, text.data, text.len) = '\0';
	if (emstar_scalar_is_real(type))
		return parse_real(type, number, value);
	return parse_integer(type, number, value);
}

void emstar_scalar_explain(struct emstar_buf *buf, uint32_t type, struct emstar_text text,
			   int error)
{
	emstar_text_quote(buf, text);
	if (error == -ERANGE)
		emstar_buf_printf(buf, " does not fit in %s", types[type].name);
	else if (type == EMSTAR_FIELD_BOOL)
		emstar_buf_puts(buf, " is not true or false");
	else
		emstar_buf_printf(buf, " is not %s (%s)",
				  emstar_scalar_is_real(type) ? "a number" : "an integer",
				  types[type].name);
	if (error == -ERANGE && emstar_scalar_is_integer(type))
		emstar_buf_printf(buf, ", which goes from %" PRId64 " to %" PRIu64, types[type].min,
				  types[type].max);
}
