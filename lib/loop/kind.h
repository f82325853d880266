/* SPDX-License-Identifier: MIT */
/* What the library's own kinds of composite event have in common. */
#ifndef EMSTAR_LOOP_KIND_H
#define EMSTAR_LOOP_KIND_H

#include <emstar/event.h>

int emstar_kind_mismatch(const struct emstar_event *event);
bool emstar_obey(struct emstar_event *event, int verdict);

#endif
