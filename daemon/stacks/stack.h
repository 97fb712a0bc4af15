/* A sample's call stack. */
#ifndef DAEMON_STACKS_STACK_H
#define DAEMON_STACKS_STACK_H

#include "daemon/machine/images/address_space.h"
#include "libop/session/format/thread_state.h"
#include "libop/session/format/window.h"

enum { OP_MAX_FRAMES = 4096 };

struct op_frame {
	struct op_place place;
	union {
		/* The stack pointer in this frame, or 0 if the kernel walked the stack. */
		uint64_t stack_pointer;

		/* In an OP_IMAGE_SCRIPT, in place of the offset. */
		struct op_script_frame *script;
	};

	/* True if the place is just after a call, and false for an interrupted instruction. */
	bool is_return_address;

	/* For a VM's frame, its index in op_vm_groups plus one, until the last stage uses that. */
	uint32_t vm_group;
};

struct op_stack {
	enum op_stack_root root; /* not a frame, but the reason why the walk ended */
	enum op_wait_reason
		reason; /* of a wait, if its script frames tell more than the kernel does */
	size_t count;

	/* The innermost first. In a finished stack, that is the sampled instruction. */
	struct op_frame frames[OP_MAX_FRAMES];
};

/* The part of a stack that is in user code, if another thread has walked that. */
struct op_user_frames {
	OP_VECTOR_FIELDS(struct op_frame);
	enum op_stack_root root;
};

/* False if the stack is full. */
static inline bool op_stack_push(struct op_stack *stack, struct op_frame frame)
{
	if (stack->count == OP_MAX_FRAMES)
		return false;
	stack->frames[stack->count++] = frame;
	return true;
}

/*
 * Replaces count frames, from the index first on, with one frame. A count of 0 inserts it, and a
 * full stack then loses its outermost frame.
 */
void op_stack_replace(struct op_stack *stack, size_t first, size_t count, struct op_frame frame);

#endif
