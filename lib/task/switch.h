/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_TASK_SWITCH_H
#define EMSTAR_TASK_SWITCH_H

/* Defining EMSTAR_UCONTEXT tries the portable switch on a machine that has one of its own. */
#if !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))
#undef EMSTAR_UCONTEXT
#define EMSTAR_UCONTEXT
#endif

#ifndef __ASSEMBLER__

#include <stddef.h>

#ifdef EMSTAR_UCONTEXT
#include <ucontext.h>

struct emstar_registers {
	ucontext_t state;
	void (*fn)(void *arg);
	void *arg;
};
#else
struct emstar_registers {
	void *sp; /* the rest lie there */
};
#endif

/* Arrange for a switch to @registers to call @fn, which never returns, on the given stack. */
void emstar_switch_prepare(struct emstar_registers *registers, void *base, size_t size,
			   void (*fn)(void *arg), void *arg);
void emstar_switch(struct emstar_registers *save, struct emstar_registers *load);

#endif
#endif
