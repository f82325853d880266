// SPDX-License-Identifier: MIT
/* The portable stack switch, for machines that have none in assembly. */
#include "task/switch.h"

#ifdef EMSTAR_UCONTEXT

struct call {
	struct emstar_registers *outer;
	void (*fn)(void *arg);
	void *arg;
};

/* makecontext() can pass only ints, so start() finds its arguments here. */
static _Thread_local struct call next_call;

static void start(void)
{
	struct call call = next_call;

	call.fn(call.arg);
	setcontext(&call.outer->state);
}

void emstar_switch(struct emstar_registers *save, struct emstar_registers *load)
{
	swapcontext(&save->state, &load->state);
}

void emstar_switch_call(struct emstar_registers *outer, void *base, size_t size,
			void (*fn)(void *arg), void *arg)
{
	ucontext_t inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = base, .ss_size = size };
	inner.uc_link = NULL;
	makecontext(&inner, start, 0);
	next_call = (struct call){ outer, fn, arg };
	swapcontext(&outer->state, &inner);
}

#endif
