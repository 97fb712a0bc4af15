/*
 * Instructions whose effect depends on where they lie. Each case returns 42 if the one after its
 * "probe" did the right thing. The probes are named as a compiler's copies of one function are.
 */
	.macro function name
	.type \name, %function
\name:
	.endm

	.macro case
	.pushsection .data
	.dc.a case\@
	.popsection
	.balign 4
	function case\@
	.endm

	.macro probe
	function probe.part.\@
	.endm

	.section .note.GNU-stack, "", %progbits
	.data
	.balign 8
	.globl cases
cases:
	.text

#if defined(__x86_64__)
right:	mov $42, %eax; ret
wrong:	xor %eax, %eax; ret
	/* The caller's address must be the one in %rdx. */
callee:	cmp %rdx, (%rsp); je right; jmp wrong
	.pushsection .data.rel.ro, "aw"
	.balign 16
answer:	.long 42, 0, 0, 0
to_right:	.quad right
to_callee:	.quad callee
	.popsection

	case; probe; push %rbx; pop %rbx; jmp right
	case; probe; endbr64; jmp right
	case; probe; movabs $0x10000002a, %rax; ret
	case; probe; mov answer(%rip), %eax; ret
	case; probe; cmpl $42, answer(%rip); je right; jmp wrong
	case; probe; pshufd $0, answer(%rip), %xmm0; movd %xmm0, %eax; ret
	case; probe; lea right(%rip), %rax; jmp *%rax
	case; probe; jmp 1f; jmp wrong; 1: jmp right
	case; probe; {disp32} jmp right
	case; probe; jmp *to_right(%rip)
	case; xor %eax, %eax; probe; jz 1f; jmp wrong; 1: jmp right
	case; xor %eax, %eax; probe; {disp32} jnz wrong; jmp right
	case; mov $2, %ecx; probe; loop 1f; jmp wrong; 1: jmp right
	case; lea 1f(%rip), %rdx; probe; call callee; 1: ret
	case; lea 1f(%rip), %rdx; probe; call *to_callee(%rip); 1: ret
	case; lea 1f(%rip), %rdx; lea callee(%rip), %r11; probe; call *%r11; 1: ret
	case; lea 1f(%rip), %rdx; push to_callee(%rip); probe; call *(%rsp); 1: pop %rdx; ret
	case; mov $42, %eax; probe; ret

#elif defined(__aarch64__)
right:	mov w0, 42; ret
wrong:	mov w0, 0; ret
	.balign 16
answer:	.quad 42, 42
	/* It returns for its caller, whose address must be the one in x2. */
callee:	cmp x30, x2; mov x30, x3; b.eq right; b wrong

	case; probe; mov w0, 42; ret
	case; probe; adr x0, right; br x0
	case; probe; adrp x0, answer; ldr w0, [x0, :lo12:answer]; ret
	case; probe; ldr w0, answer; ret
	case; probe; ldr q0, answer; mov x0, v0.d[1]; ret
	case; probe; b right
	case; cmp x0, x0; probe; b.eq right; b wrong
	case; cmp x0, x0; probe; b.gt wrong; b right
	case; mov x0, 1 << 40; probe; cbz w0, right; b wrong
	case; mov x0, 1 << 40; probe; cbnz x0, right; b wrong
	case; mov x0, 1 << 40; probe; tbnz x0, 40, right; b wrong
	case; mov x0, 1 << 8; probe; tbz x0, 8, wrong; b right
	case; mov x3, x30; adr x2, 1f; probe; bl callee; 1: b wrong
	case; mov x3, x30; adr x2, 1f; adr x30, callee; probe; blr x30; 1: b wrong
	case; mov w0, 42; probe; ret

#elif defined(__arm__)
	.syntax unified

	/* These are the same in both instruction sets. "thumb" is 1 or 0, and "other" is in the other. */
	.macro common_cases thumb, other
	function right\thumb; mov r0, #42; bx lr
	function wrong\thumb; mov r0, #0; bx lr
	/* It returns for its caller, whose address must be the one in r2. */
	.balign 4
	function callee\thumb; cmp lr, r2; mov lr, r3; beq right\thumb; b wrong\thumb
	.balign 8
.Lanswer\thumb:	.word 42, 42

	case; probe; push {r4, lr}; mov r0, #42; pop {r4, pc}
	case; probe; movw r0, #42; bx lr
	case; probe; ldr r0, .Lanswer\thumb; bx lr
	case; probe; ldrb r0, .Lanswer\thumb; bx lr
	case; nop; probe; ldr r0, 1f; bx lr; .balign 4; 1: .word 42
	case; probe; vldr d0, .Lanswer\thumb; vmov r1, r0, d0; bx lr
	case; probe; adr r0, .Lanswer\thumb; ldr r0, [r0]; bx lr
	case; nop; probe; adr r0, 1f; ldr r0, [r0]; bx lr; .balign 4; 1: .word 42
	case; ldr r0, 2f; probe; 1: add r0, pc; ldr r0, [r0]; bx lr
	.balign 4; 2: .word .Lanswer\thumb - (1b + 8 - 4 * \thumb)
	case; probe; b right\thumb
	case; cmp r0, r0; probe; beq right\thumb; b wrong\thumb
	case; cmp r0, r0; probe; bgt wrong\thumb; b right\thumb
	case; mov r3, lr; adr r2, 1f; add r2, #\thumb; probe; bl callee\thumb; 1: b wrong\thumb
	case; mov r3, lr; adr r2, 1f; add r2, #\thumb; probe; blx callee\other; 1: b wrong\thumb
	case; mov r3, lr; adr r2, 1f; add r2, #\thumb; adr r1, callee\thumb; orr r1, #\thumb
	probe; blx r1; 1: b wrong\thumb
	case; mov r0, #42; probe; bx lr
	case; push {r4, lr}; mov r0, #42; probe; pop {r4, pc}
	.endm

	.thumb
	common_cases 1, 0
	case; probe; ldrd r1, r0, .Lanswer1; bx lr
	case; probe; b.w right1
	case; cmp r0, r0; probe; beq.w right1; b wrong1
	case; movs r0, #0; probe; cbz r0, 1f; b wrong1; 1: b right1
	case; movs r0, #0; probe; cbnz r0, 1f; b right1; 1: b wrong1
	case; cmp r0, r0; probe; ite eq; moveq r0, #42; movne r0, #0; bx lr

	.arm
	.balign 4
	common_cases 0, 1
	case; mov r1, #4; probe; ldr r0, [pc, r1]; bx lr; .word 0, 42
	case; mov r1, #1; probe; add pc, pc, r1, lsl #2; b wrong0; b wrong0; b right0
	case; mov r0, #42; cmp r0, r0; probe; movne r0, #0; bx lr
#endif

	.data
	.dc.a 0
