/* SPDX-License-Identifier: MIT */
/* A coroutine: a function on its own stack, which hands control back to whoever resumed it. */
#ifndef EMSTAR_TASK_CONTEXT_H
#define EMSTAR_TASK_CONTEXT_H

#include <stdbool.h>

#include "task/switch.h"

struct emstar_context_side {
	struct emstar_registers registers;
	const void *base; /* this and the next describe its stack */
	size_t size;
	void *fake_stack, *fiber; /* for the sanitizers */
};

struct emstar_context {
	struct emstar_context_side inner, outer;
	void (*fn)(void *context);
	bool sanitized;
};

/* The context ends when @fn returns or calls emstar_context_exit(). */
void emstar_context_init(struct emstar_context *context, void *base, size_t size,
			 void (*fn)(void *context));
_Noreturn void emstar_context_exit(struct emstar_context *context);
void emstar_context_clear(struct emstar_context *context);
void emstar_context_start_sanitized(struct emstar_context *context);
void emstar_context_switch_sanitized(struct emstar_context_side *from,
				     struct emstar_context_side *to);

/*
 * Runs the context for the first time. If it ends without being suspended, each call is matched by
 * a return, so the CPU predicts them all.
 */
static inline void emstar_context_start(struct emstar_context *context)
{
	if (context->sanitized)
		emstar_context_start_sanitized(context);
	else
		emstar_switch_call(&context->outer.registers, (void *)context->inner.base,
				   context->inner.size, context->fn, context);
}

static inline void emstar_context_resume(struct emstar_context *context)
{
	if (context->sanitized)
		emstar_context_switch_sanitized(&context->outer, &context->inner);
	else
		emstar_switch(&context->outer.registers, &context->inner.registers);
}

static inline void emstar_context_suspend(struct emstar_context *context)
{
	if (context->sanitized)
		emstar_context_switch_sanitized(&context->inner, &context->outer);
	else
		emstar_switch(&context->inner.registers, &context->outer.registers);
}

#endif
