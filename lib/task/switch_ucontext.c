// SPDX-License-Identifier: MIT
/* The portable stack switch, for machines that have none in assembly. */
#include "task/switch.h"

#ifdef EMSTAR_UCONTEXT

/* makecontext() can pass only ints, so start() finds its registers here. */
static _Thread_local struct emstar_registers *loading;

static void start(void)
{
	loading->fn(loading->arg);
}

void emstar_switch_prepare(struct emstar_registers *registers, void *base, size_t size,
			   void (*fn)(void *arg), void *arg)
{
	getcontext(&registers->state);
	registers->state.uc_stack = (stack_t){ .ss_sp = base, .ss_size = size };
	registers->state.uc_link = NULL;
	registers->fn = fn;
	registers->arg = arg;
	makecontext(&registers->state, start, 0);
}

void emstar_switch(struct emstar_registers *save, struct emstar_registers *load)
{
	loading = load;
	swapcontext(&save->state, &load->state);
}

#endif
