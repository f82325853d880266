/* SPDX-License-Identifier: MIT */
/*
 * The stack switch for arm64. It saves the ABI's callee-saved registers. Upwards from the stack
 * pointer, a frame is x19 to x30, d8 to d15 and FPCR.
 *
 * This file has no note for guarded control stacks, which keeps the loader from enabling them.
 */
#include "task/switch.h"

#if defined(__aarch64__) && !defined(EMSTAR_UCONTEXT)

#define FRAME 176

	.macro	registers op
	\op	x19, x20, [sp, 0]
	\op	x21, x22, [sp, 16]
	\op	x23, x24, [sp, 32]
	\op	x25, x26, [sp, 48]
	\op	x27, x28, [sp, 64]
	\op	x29, x30, [sp, 80]
	\op	d8, d9, [sp, 96]
	\op	d10, d11, [sp, 112]
	\op	d12, d13, [sp, 128]
	\op	d14, d15, [sp, 144]
	.endm

	.text
	.globl	emstar_switch, emstar_switch_prepare
	.hidden	emstar_switch, emstar_switch_prepare

	.p2align 4
	.type	emstar_switch, %function
emstar_switch:
	.cfi_startproc
	sub	sp, sp, FRAME
	.cfi_adjust_cfa_offset FRAME
	registers stp
	.cfi_rel_offset x29, 80
	.cfi_rel_offset x30, 88
	mrs	x2, fpcr
	str	x2, [sp, 160]

	mov	x3, sp
	str	x3, [x0]
	ldr	x3, [x1]
	mov	sp, x3

	/* Writing FPCR is slow, and it rarely differs. */
	ldr	x3, [sp, 160]
	cmp	x2, x3
	b.eq	1f
	msr	fpcr, x3
1:	registers ldp
	add	sp, sp, FRAME
	.cfi_adjust_cfa_offset -FRAME
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size	emstar_switch, . - emstar_switch

	.type	emstar_switch_prepare, %function
emstar_switch_prepare:
	.cfi_startproc
	add	x1, x1, x2
	and	x1, x1, -16
	sub	x1, x1, FRAME
	stp	x3, x4, [x1, 0]		/* x19 and x20 */
	adr	x2, 1f
	stp	xzr, x2, [x1, 80]	/* x29 ends the chain of frames */
	mrs	x2, fpcr
	str	x2, [x1, 160]
	str	x1, [x0]
	ret
	.cfi_endproc
	.size	emstar_switch_prepare, . - emstar_switch_prepare

	/* An unwinder looks at the instruction before a return address. */
	.type	emstar_switch_start, %function
emstar_switch_start:
	.cfi_startproc
	.cfi_undefined x30
	nop
1:	mov	x0, x20
	blr	x19
	brk	0
	.cfi_endproc
	.size	emstar_switch_start, . - emstar_switch_start

#endif

	.section .note.GNU-stack, "", %progbits
