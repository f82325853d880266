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

	.macro	save_frame
	sub	sp, sp, FRAME
	.cfi_adjust_cfa_offset FRAME
	registers stp
	.cfi_rel_offset x29, 80
	.cfi_rel_offset x30, 88
	mrs	x9, fpcr
	str	x9, [sp, 160]
	mov	x10, sp
	str	x10, [x0]
	.endm

	.text
	.globl	emstar_switch, emstar_switch_call
	.hidden	emstar_switch, emstar_switch_call

	.p2align 4
	.type	emstar_switch, %function
emstar_switch:
	.cfi_startproc
	save_frame
.Lload:	ldr	x10, [x1]
	mov	sp, x10

	/* Writing FPCR is slow, and it rarely differs. */
	ldr	x10, [sp, 160]
	cmp	x9, x10
	b.eq	1f
	msr	fpcr, x10
1:	registers ldp
	add	sp, sp, FRAME
	.cfi_adjust_cfa_offset -FRAME
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size	emstar_switch, . - emstar_switch

	.type	emstar_switch_call, %function
emstar_switch_call:
	.cfi_startproc
	save_frame
	mov	x19, x0
	add	x1, x1, x2
	and	sp, x1, -16
	.cfi_undefined x30
	mov	x29, xzr		/* ends the chain of frames */
	mov	x0, x4
	blr	x3

	mov	x1, x19
	mrs	x9, fpcr
	b	.Lload
	.cfi_endproc
	.size	emstar_switch_call, . - emstar_switch_call

#endif

	.section .note.GNU-stack, "", %progbits
