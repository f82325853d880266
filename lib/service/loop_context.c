// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "loop/kind.h"
#include "service/loop_context.h"

/*
 * The last handlers of a round, such as those of signals, leave their changes for the next round.
 * After a quit there is none, so publish the changes here.
 */
static void publish_at_quit(struct emstar_loop_context *context)
{
	context->users++;
	emstar_loop_context_publish(context);
	emstar_loop_context_put(context);
}

/* Returns NULL for lack of memory. */
struct emstar_loop_context *emstar_loop_context_get(struct emstar_loop *loop)
{
	struct emstar_loop_context *context = emstar_loop_get_context(loop);

	if (!context) {
		context = calloc(1, sizeof(*context));
		if (!context)
			return NULL;
		context->loop = loop;
		emstar_list_init(&context->changes);
		emstar_inotify_init(&context->inotify, loop);
		emstar_loop_set_context(loop, context, publish_at_quit);
	}
	context->users++;
	return context;
}

void emstar_loop_context_put(struct emstar_loop_context *context)
{
	if (!context || --context->users)
		return;
	emstar_loop_set_context(context->loop, NULL, NULL);
	emstar_inotify_close(&context->inotify);
	free(context);
}

void emstar_loop_context_add_change(struct emstar_loop_context *context,
				    struct emstar_change *change)
{
	emstar_loop_claim(context->loop);
	emstar_list_append(&context->changes, &change->node);
}

/* This runs users' handlers, which may destroy any event. Their changes wait for the next call. */
void emstar_loop_context_publish(struct emstar_loop_context *context)
{
	struct emstar_list due;

	if (emstar_list_empty(&context->changes))
		return;
	/* Move all the changes to @due, by putting it in the old head's place in the list. */
	emstar_list_append(&context->changes, &due);
	emstar_list_remove(&context->changes);
	while (!emstar_list_empty(&due)) {
		struct emstar_change *change = emstar_container_of(due.next, struct emstar_change,
								   node);

		emstar_list_remove(&change->node);
		change->publish(change);
	}
}
