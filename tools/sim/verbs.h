/* SPDX-License-Identifier: MIT */
#ifndef SIM_VERBS_H
#define SIM_VERBS_H

#include "cli/args.h"

extern const struct verb on_verb;
extern const struct verb sim_verb;

#endif
