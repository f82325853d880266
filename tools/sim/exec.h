/* SPDX-License-Identifier: MIT */
#ifndef EXEC_H
#define EXEC_H

#include <stdnoreturn.h>

#include "cli/output.h"

/* The simulator itself failed, as for env(1) and timeout(1). */
#define EXIT_SIM_FAILED 125

/* Says why, and exits with that status. */
noreturn void sim_fail(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Runs @command, or the user's shell if it is empty. If that fails, exits as a shell would. */
noreturn void exec_or_exit(char **command);

#endif
