/* Frames as people write them in x86-64 assembly, for hand_written.c. Each calls %rdi. */
	.text

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

/* It has no CFI, and leaves the frame pointer alone, so that points at a caller's record. */
function without_record
	push %rbx
	mov $3, %ebx
1:	dec %ebx
	jnz 1b
	call *%rdi
	pop %rbx
	ret

function computes_in_frame_pointer
	push %rbp
	push %r12
	sub $40, %rsp
	mov %rdi, %r12
	mov $2, %ebp
1:	call *%r12
	dec %ebp
	jnz 1b
	add $40, %rsp
	pop %r12
	pop %rbp
	ret

/* Both of these realign the stack, and have no CFI. x264 does it in these two ways. */
function keeps_stack_pointer_in_register
	push %rbx
	mov %rsp, %rbx
	sub $100, %rsp
	and $-64, %rsp
	call *%rdi
	mov %rbx, %rsp
	pop %rbx
	ret

function keeps_stack_pointer_in_frame
	mov %rsp, %rax
	and $-32, %rsp
	sub $64, %rsp
	mov %rax, 48(%rsp)
	call *%rdi
	mov 48(%rsp), %rsp
	ret

/* Its CFI names a register that calls do not preserve, as OpenSSL's AES-GCM does. */
function has_cfa_in_scratch_register
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	push %rbx
	.cfi_offset %rbx, -16
	and $-128, %rsp
	call .Lkeeps_all_registers
	mov -8(%rax), %rbx
	mov %rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc

.Lkeeps_all_registers:
	.cfi_startproc
	nop
	ret
	.cfi_endproc

/* Its CFI reads the old stack pointer from below the new one, as OpenSSL's SHA-512 does. */
function has_cfa_in_red_zone
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $200, %rsp
	and $-64, %rsp
	mov %rax, 64(%rsp)
	mov %rax, -8(%rsp)

	/* DW_CFA_def_cfa_expression: DW_OP_breg7 -8, DW_OP_deref, DW_OP_plus_uconst 8 */
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
	xor %eax, %eax
	nop
	mov 64(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

/* Its CFI is that of its first instruction throughout. */
function has_careless_cfi
	.cfi_startproc
	push %rbx
	sub $16, %rsp
	movq $0, (%rsp)
	movq $0, 8(%rsp)
	call *%rdi
	add $16, %rsp
	pop %rbx
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
