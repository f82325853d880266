/* SPDX-License-Identifier: MIT */
/* Reals as text, with '.' as the decimal point whatever the program's locale. */
#ifndef EMSTAR_BASE_REAL_H
#define EMSTAR_BASE_REAL_H

#include <locale.h>

#include <emstar/buf.h>

/* These affect only this thread. Reals must be printed and parsed between them. */
locale_t emstar_enter_c_locale(void);
void emstar_leave_c_locale(locale_t old);

/* These append a finite real, with the fewest digits that parse back to the same. */
void emstar_print_double(struct emstar_buf *buf, double real);
void emstar_print_float(struct emstar_buf *buf, float real);

#endif
