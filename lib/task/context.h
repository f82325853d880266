/* SPDX-License-Identifier: MIT */
/* A coroutine: a function on its own stack, which hands control back to whoever resumed it. */
#ifndef EMSTAR_TASK_CONTEXT_H
#define EMSTAR_TASK_CONTEXT_H

#include <stdbool.h>

#include "task/switch.h"

struct emstar_context_side {
	struct emstar_registers registers;

	/* For the sanitizers. */
	const void *base;
	size_t size;
	void *fake_stack, *fiber;
};

struct emstar_context {
	struct emstar_context_side inner, outer;
	void (*fn)(struct emstar_context *context);
	bool sanitized;
};

/* @fn must not return: it ends by calling emstar_context_exit(). */
void emstar_context_init(struct emstar_context *context, void *base, size_t size,
			 void (*fn)(struct emstar_context *context));
_Noreturn void emstar_context_exit(struct emstar_context *context);
void emstar_context_clear(struct emstar_context *context);
void emstar_context_switch_sanitized(struct emstar_context_side *from,
				     struct emstar_context_side *to);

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
