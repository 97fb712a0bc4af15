/*
 * Looks ahead in x86-64 JIT code, to see what the next instructions do to its frame. Such a frame
 * has a fixed size except in short stretches such as the prologue, so following one path is enough.
 */
#ifndef DAEMON_VM_OUTLOOK_H
#define DAEMON_VM_OUTLOOK_H

#include "libop/unwind/code/text.h"

struct op_outlook {
	enum {
		OP_FRAME_IS_WHOLE, /* the path reaches a point where the frame is complete */
		OP_FRAME_IS_GONE, /* the path ends in a return */
		OP_LEAVES_CODE, /* by a jump, with or without its frame */
		OP_UNDOES_FRAME_RECORD, /* the stack pointer is set from the frame pointer */
		OP_LOSES_STACK_POINTER, /* it is aligned, or set from elsewhere */
	} end;

	/* How much is added to the stack pointer along the path. */
	int32_t rise;

	bool sets_frame_pointer;

	/*
	 * Whether the path saves the frame pointer before setting it, and at which offset from the
	 * current stack pointer.
	 */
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
