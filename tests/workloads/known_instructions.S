/* For arm64: main runs exactly 2,000,004 instructions, and a constructor five times as many. */
	.macro counting_function name, pairs
	.type \name, %function
\name:	movz x1, (\pairs >> 16), lsl 16
	movk x1, (\pairs & 0xffff)
1:	subs x1, x1, 1
	b.ne 1b
	mov w0, 0
	ret
	.endm

	.globl main
	counting_function main, 1000000
	counting_function construct, 5000000

	.section .init_array, "aw"
	.balign 8
	.quad construct
	.section .note.GNU-stack, "", %progbits
