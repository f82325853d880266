/* SPDX-License-Identifier: MIT */
/* What the library's own kinds of composite event have in common. */
#ifndef EMSTAR_LOOP_KIND_H
#define EMSTAR_LOOP_KIND_H

#include <emstar/event.h>

int emstar_kind_mismatch(const struct emstar_event *event);
bool emstar_apply_verdict(struct emstar_event *event, int verdict);

/* loop.c. The loop only stores the context, which is defined in service/loop_context.h. */
struct emstar_loop_context;

struct emstar_loop_context *emstar_loop_get_context(const struct emstar_loop *loop);
void emstar_loop_set_context(struct emstar_loop *loop, struct emstar_loop_context *context,
			     void (*on_quit)(struct emstar_loop_context *context));
bool emstar_loop_is_ending(const struct emstar_loop *loop);
void emstar_loop_claim(struct emstar_loop *loop);
bool emstar_loop_is_claimed_here(const struct emstar_loop *loop);

#endif
