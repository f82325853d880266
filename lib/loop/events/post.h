/* SPDX-License-Identifier: MIT */
/* emstar_loop_post() in two steps, of which only the first can fail. Any thread may call either. */
#ifndef EMSTAR_LOOP_EVENTS_POST_H
#define EMSTAR_LOOP_EVENTS_POST_H

#include <emstar/post.h>

int emstar_post_prepare(struct emstar_loop *loop, const struct emstar_post_opts *given,
			struct emstar_event **event);
void emstar_post_send(struct emstar_event *event);
void emstar_post_abandon(struct emstar_event *event);

#endif
