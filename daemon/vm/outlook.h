/*
 * What the next instructions of JIT code do to its frame. Such a frame has one size, apart from
 * short stretches such as the prologue, so a look at the straight way ahead is enough. For x86-64.
 */
#ifndef DAEMON_VM_OUTLOOK_H
#define DAEMON_VM_OUTLOOK_H

#include "libop/unwind/code/text.h"

struct op_outlook {
	enum {
		OP_FRAME_IS_WHOLE, /* at the end of the way */
		OP_FRAME_IS_GONE, /* the way ends in a return */
		OP_LEAVES_CODE, /* by a jump, with or without its frame */
		OP_UNDOES_FRAME_RECORD, /* the stack pointer is set from the frame pointer */
		OP_LOSES_STACK_POINTER, /* it is aligned, or set from elsewhere */
	} end;

	/* How much the stack pointer rises until then. */
	int32_t rise;

	bool sets_frame_pointer;

	/* Where the frame pointer is stored before that, from the present stack pointer. */
	bool saves_frame_pointer;
	int32_t saved_at;
};

/* Whether the frame is known to be whole at this instruction. */
typedef bool op_frame_test(const void *context, uint64_t address,
			   const struct op_decoded_instruction *instruction);

struct op_outlook op_look_ahead(struct op_text *text, uint64_t address, op_frame_test *is_whole,
				const void *context);

/* Whether a call ends at the address. */
bool op_follows_call(struct op_text *text, uint64_t address);

#endif
