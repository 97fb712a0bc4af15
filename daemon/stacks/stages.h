/*
 * The stages that make a stack. Each is a file in this folder and a row in walker.c.
 *
 * A producer adds frames, from the innermost outwards. If it ends the stack, it returns the reason
 * as an op_stack_root. Otherwise it returns OP_TRY_NEXT_PRODUCER. After the producers, each
 * rewriter edits the finished stack.
 */
#ifndef DAEMON_STACKS_STAGES_H
#define DAEMON_STACKS_STAGES_H

#include "daemon/stacks/walk.h"

#define OP_TRY_NEXT_PRODUCER OP_NO_STACK

typedef enum op_stack_root op_frame_producer(struct op_walk *walk);
typedef void op_frame_rewriter(struct op_walk *walk);

op_frame_producer op_follow_kernel_chain;
op_frame_producer op_unwind_stack_copy;
op_frame_producer op_follow_frame_pointers;

/*
 * Goes on from the last frame with the kernel's user chain, of which index is the entry from that
 * frame's record. It ends where a frame may have no record, and returns OP_ROOT_TOO_DEEP then.
 */
enum op_stack_root op_join_frame_pointers(struct op_walk *walk, size_t index);

op_frame_rewriter op_start_at_sampled_instruction;
op_frame_rewriter op_add_script_frames;

#endif
