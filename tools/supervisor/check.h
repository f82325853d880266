/* SPDX-License-Identifier: MIT */
/* What "emstar run --check" prints, and a warning about variables that are not expanded. */
#ifndef SUPERVISOR_CHECK_H
#define SUPERVISOR_CHECK_H

#include "supervisor/config/system.h"

void check_print_order(const struct system *system);

/* Prints an equivalent system file, with every default filled in. */
void check_print_file(const struct system *system);

void check_print_json(const struct system *system);

/* Calls @warn for each variable that refers to itself, as in PATH=/opt/bin:$PATH. */
void check_variables(const struct system *system, void (*warn)(const char *format, ...));

#endif
