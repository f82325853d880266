/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_RUN_H
#define SUPERVISOR_RUN_H

#include "cli/args.h"

extern const struct verb run_system_verb;

#endif
