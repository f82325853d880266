/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_CHECK_H
#define SUPERVISOR_CHECK_H

/* What --check prints */

#include "supervisor/config/system.h"

void check_print_order(const struct system *system);

/* Prints a system file that means the same, with every default filled in. */
void check_print_file(const struct system *system);

void check_print_json(const struct system *system);

/* Calls @warn for each variable whose value names the variable itself, as PATH=/opt/bin:$PATH does. */
void check_variables(const struct system *system, void (*warn)(const char *format, ...));

#endif
