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

	.text
	.globl	emstar_switch, emstar_switch_prepare
	.hidden	emstar_switch, emstar_switch_prepare

	.p2align 4
	.type	emstar_switch, @function
emstar_switch:
	.cfi_startproc
	.irp	reg, rbp, rbx, r12, r13, r14, r15
	push	%\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\reg, 0
	.endr
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	stmxcsr	(%rsp)
	fnstcw	4(%rsp)
	mov	(%rsp), %eax
	movzwl	4(%rsp), %edx

	mov	%rsp, (%rdi)
	mov	(%rsi), %rsp

	/* Loading the control words is slow, and usually only the exception flags differ. */
	xor	(%rsp), %eax
	and	$~0x3f, %eax
	xor	4(%rsp), %dx
	or	%edx, %eax
	jz	1f
	ldmxcsr	(%rsp)
	fldcw	4(%rsp)
1:	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	.irp	reg, r15, r14, r13, r12, rbx, rbp
	pop	%\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
	/* Jump, because the CPU would predict a ret to go to this call's caller, and be wrong. */
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rcx
	jmp	*%rcx
	.cfi_endproc
	.size	emstar_switch, . - emstar_switch

	.type	emstar_switch_prepare, @function
emstar_switch_prepare:
	.cfi_startproc
	add	%rdx, %rsi
	and	$-16, %rsi
	sub	$80, %rsi
	stmxcsr	(%rsi)
	fnstcw	4(%rsi)
	mov	%r8, 32(%rsi)		/* r12 */
	mov	%rcx, 40(%rsi)		/* rbx */
	movq	$0, 48(%rsi)		/* rbp ends the chain of frames */
	lea	1f(%rip), %rax
	mov	%rax, 56(%rsi)
	mov	%rsi, (%rdi)
	ret
	.cfi_endproc
	.size	emstar_switch_prepare, . - emstar_switch_prepare

	/* An unwinder looks at the byte before a return address. */
	.type	emstar_switch_start, @function
emstar_switch_start:
	.cfi_startproc
	.cfi_undefined %rip
	nop
1:	mov	%r12, %rdi
	call	*%rbx
	ud2
	.cfi_endproc
	.size	emstar_switch_start, . - emstar_switch_start

#endif

	.section .note.GNU-stack, "", %progbits
