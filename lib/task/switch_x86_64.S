/* SPDX-License-Identifier: MIT */
/*
 * The stack switch for x86-64. It saves the ABI's callee-saved registers. Upwards from the stack
 * pointer, a frame is MXCSR and the x87 control word, r15, r14, r13, r12, rbx, rbp and the return
 * address.
 *
 * This file has no note for shadow stacks, which is what keeps the loader from enabling them.
 */
#include "task/switch.h"

#if defined(__x86_64__) && !defined(EMSTAR_UCONTEXT)

	.macro	save_frame
	.irp	reg, rbp, rbx, r12, r13, r14, r15
	push	%\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\reg, 0
	.endr
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	stmxcsr	(%rsp)
	fnstcw	4(%rsp)
	mov	%rsp, (%rdi)
	.endm

	.macro	pop_registers
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	.irp	reg, r15, r14, r13, r12, rbx, rbp
	pop	%\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
	.endm

	.text
	.globl	emstar_switch, emstar_switch_call
	.hidden	emstar_switch, emstar_switch_call

	.p2align 4
	.type	emstar_switch, @function
emstar_switch:
	.cfi_startproc
	save_frame
	mov	(%rsp), %eax
	movzwl	4(%rsp), %edx
	mov	(%rsi), %rsp

	/* Loading the control words is slow, and usually only the exception flags differ. */
	xor	(%rsp), %eax
	and	$~0x3f, %eax
	xor	4(%rsp), %dx
	or	%edx, %eax
	jz	1f
	ldmxcsr	(%rsp)
	fldcw	4(%rsp)
1:	pop_registers
	/* Jump, because the CPU would predict a ret to go to this call's caller, and be wrong. */
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rcx
	jmp	*%rcx
	.cfi_endproc
	.size	emstar_switch, . - emstar_switch

	.p2align 4
	.type	emstar_switch_call, @function
emstar_switch_call:
	.cfi_startproc
	save_frame
	mov	%rdi, %rbx
	add	%rdx, %rsi
	and	$-16, %rsi
	.cfi_remember_state
	mov	%rsi, %rsp
	.cfi_undefined %rip
	xor	%ebp, %ebp		/* ends the chain of frames */
	mov	%r8, %rdi
	call	*%rcx

	mov	(%rbx), %rsp
	.cfi_restore_state
	/* Reading the control words, only to compare them, would cost more than loading them. */
	ldmxcsr	(%rsp)
	fldcw	4(%rsp)
	pop_registers
	ret
	.cfi_endproc
	.size	emstar_switch_call, . - emstar_switch_call

#endif

	.section .note.GNU-stack, "", %progbits
