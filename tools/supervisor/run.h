/* SPDX-License-Identifier: MIT */
/* The verb "emstar run", which is all that the command needs of the supervisor. */
#ifndef SUPERVISOR_RUN_H
#define SUPERVISOR_RUN_H

#include "cli/args.h"

extern const struct verb run_system_verb;

#endif
