/*
 * Takes a stack through the frames of a virtual machine, and keeps their names for the last stage.
 */
#ifndef DAEMON_STACKS_VM_FRAMES_H
#define DAEMON_STACKS_VM_FRAMES_H

#include "daemon/stacks/interpreters.h"
#include "daemon/stacks/walk.h"

struct op_vm_group {
	uint32_t first;
	uint32_t count;
};

/* The names of one sample's frames. All zeros is empty. */
struct op_vm_groups {
	OP_VECTOR(struct op_vm_group) groups;
	struct op_vm_names names;
	bool is_void; /* the VM that they came from is gone */
};

void op_vm_groups_deinit(struct op_vm_groups *groups);

static inline void op_vm_groups_clear(struct op_vm_groups *groups)
{
	groups->groups.count = groups->names.count = 0;
	groups->is_void = false;
}

/*
 * Whether the last frame, which is of this kind, may be in V8's interpreter or one of its builtins.
 */
static inline bool op_is_in_builtin(const struct op_walk *walk, enum op_frame_kind kind)
{
	return walk->in_vm && kind == OP_FRAME_UNDESCRIBED &&
	       walk->in_vm->runtime.language->vm->has_frames_in_file &&
	       op_is_runtimes_image(walk->in_vm, op_walk_last_frame(walk)->place.image);
}

/* Whether the last frame, which has this step or none, may belong to the VM's walker. */
static inline bool op_may_be_vm_frame(const struct op_walk *walk, const struct op_step *step)
{
	const struct op_frame *frame = op_walk_last_frame(walk);

	if (!walk->in_vm)
		return false;
	if (!step)
		return frame->place.image == walk->task->process->jit_code;
	return frame->is_return_address && op_is_in_builtin(walk, step->kind);
}

/*
 * A builtin that ends in a jump has no frame, which the code does not show. If the last frame is
 * in such a builtin and a return address is on top of the stack, this steps to that address.
 */
bool op_step_out_of_builtin(struct op_walk *walk, struct op_unwind_state *state);

/*
 * Adds the frames from the last one outwards. If they have a caller, state gets its registers.
 * is_innermost says that the last frame is the sampled one in user code, or its caller.
 */
enum op_vm_outcome op_add_vm_frames(struct op_walk *walk, struct op_unwind_state *state,
				    bool is_innermost);

/* For a frame in JIT code that has been found without a copy of the stack. */
void op_name_vm_frame(struct op_walk *walk, struct op_frame *frame);

#endif
