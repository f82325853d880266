// SPDX-License-Identifier: MIT
/* Starting, switching and ending a context. ASan and ThreadSanitizer are told of every switch. */
#include "task/context.h"

#include "base/sanitizer.h"

/*
 * Always inlined, or ThreadSanitizer would see the call begin in one fiber and return in another.
 */
static inline __attribute__((always_inline)) void start_switch(struct emstar_context_side *from,
							       struct emstar_context_side *to,
							       void **fake_stack)
{
	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(fake_stack, to->base, to->size);
	if (__tsan_switch_to_fiber) {
		from->fiber = __tsan_get_current_fiber();
		__tsan_switch_to_fiber(to->fiber, 0);
	}
}

static void finish_switch(struct emstar_context_side *here, struct emstar_context_side *from)
{
	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(here->fake_stack, &from->base, &from->size);
}

void emstar_context_switch_sanitized(struct emstar_context_side *from,
				     struct emstar_context_side *to)
{
	start_switch(from, to, &from->fake_stack);
	emstar_switch(&from->registers, &to->registers);
	finish_switch(from, to);
}

static void run_sanitized(void *arg)
{
	struct emstar_context *context = arg;

	finish_switch(&context->inner, &context->outer);
	context->fn(context);
	emstar_context_exit(context);
}

void emstar_context_start_sanitized(struct emstar_context *context)
{
	struct emstar_context_side *inner = &context->inner, *outer = &context->outer;

	inner->fake_stack = NULL;
	inner->fiber = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
	start_switch(outer, inner, &outer->fake_stack);
	emstar_switch_call(&outer->registers, (void *)inner->base, inner->size, run_sanitized,
			   context);
	finish_switch(outer, inner);
}

void emstar_context_init(struct emstar_context *context, void *base, size_t size,
			 void (*fn)(void *context))
{
	context->inner.base = base;
	context->inner.size = size;
	context->fn = fn;
	context->sanitized = __sanitizer_start_switch_fiber || __tsan_switch_to_fiber;
}

/*
 * ASan keeps local variables on a fake stack, which it frees at a fiber's last switch. They are
 * still needed while the task is ended, so the last switch waits for emstar_context_clear().
 */
void emstar_context_exit(struct emstar_context *context)
{
	if (__sanitizer_start_switch_fiber)
		emstar_context_switch_sanitized(&context->inner, &context->outer);
	start_switch(&context->inner, &context->outer, NULL);
	emstar_switch(&context->inner.registers, &context->outer.registers);
	__builtin_unreachable();
}

/* Frames that never returned have left ASan's red zones on the stack, so it is unpoisoned. */
void emstar_context_clear(struct emstar_context *context)
{
	if (__sanitizer_start_switch_fiber)
		emstar_context_switch_sanitized(&context->outer, &context->inner);
	if (__asan_unpoison_memory_region)
		__asan_unpoison_memory_region(context->inner.base, context->inner.size);
	if (__tsan_destroy_fiber)
		__tsan_destroy_fiber(context->inner.fiber);
}
