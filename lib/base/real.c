// SPDX-License-Identifier: MIT
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/real.h"

/* libc has the C locale built in, so newlocale() cannot fail. */
locale_t emstar_enter_c_locale(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void emstar_leave_c_locale(locale_t old)
{
	freelocale(uselocale(old));
}

void emstar_print_double(struct emstar_buf *buf, double real)
{
	char text[32];

	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtod(text, NULL) == real)
			break;
	}
	emstar_buf_puts(buf, text);
}

void emstar_print_float(struct emstar_buf *buf, float real)
{
	char text[32];

	/* Readers of JSON parse a double and then round it, which can differ from strtof(). */
	for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtof(text, NULL) == real && (float)strtod(text, NULL) == real)
			break;
	}
	emstar_buf_puts(buf, text);
}
