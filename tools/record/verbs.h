/* SPDX-License-Identifier: MIT */
/* The verbs that are defined in tools/record. */
#ifndef RECORD_VERBS_H
#define RECORD_VERBS_H

#include "cli/args.h"

extern const struct verb plot_verb;
extern const struct verb record_verb;
extern const struct verb replay_verb;

#endif
