/* SPDX-License-Identifier: MIT */
/* The verbs that are defined in tools/emstar. */
#ifndef VERBS_H
#define VERBS_H

#include "cli/args.h"

extern const struct verb bridge_verb;
extern const struct verb call_verb;
extern const struct verb describe_verb;
extern const struct verb doctor_verb;
extern const struct verb get_verb;
extern const struct verb graph_verb;
extern const struct verb ls_verb;
extern const struct verb serve_verb;
extern const struct verb serve_request_verb;
extern const struct verb serve_status_verb;
extern const struct verb serve_stream_verb;
extern const struct verb set_verb;
extern const struct verb top_verb;
extern const struct verb wait_verb;
extern const struct verb watch_verb;

#endif
