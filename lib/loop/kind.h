/* SPDX-License-Identifier: MIT */
/* What the library's own kinds of composite event have in common. */
#ifndef EMSTAR_LOOP_KIND_H
#define EMSTAR_LOOP_KIND_H

#include <emstar/event.h>

int emstar_kind_mismatch(const struct emstar_event *event);
bool emstar_obey(struct emstar_event *event, int verdict);

/* loop.c */
void emstar_loop_set_on_quit(struct emstar_loop *loop, void (*fn)(void *data), void *data);
void emstar_loop_claim(struct emstar_loop *loop);
bool emstar_loop_is_claimed_here(const struct emstar_loop *loop);

#endif
