/* The frames in the kernel, which the kernel's own unwinder has found. */
#include "daemon/stacks/stages.h"

enum op_stack_root op_follow_kernel_chain(struct op_walk *walk)
{
	const struct op_chain *chain = &walk->sample->kernel_chain;
	struct op_kernel_code *kernel = &walk->machine->kernel;

	/* A precise user-mode sample can have a kernel chain too, but from after the skid. */
	if (walk->sample->mode != OP_MODE_KERNEL)
		return OP_TRY_NEXT_PRODUCER;
	op_stack_push(walk->stack, (struct op_frame){ .place = walk->sampled_place });

	/* With its addresses hidden, all of the kernel's frames would look the same. */
	if (op_kernel_code_is_hidden(kernel))
		return OP_TRY_NEXT_PRODUCER;

	/* The first address is that of the interrupted instruction, which has its frame already. */
	for (size_t i = 1; i < chain->count; i++) {
		if (!chain->addresses[i])
			continue;

		struct op_place place =
			op_kernel_code_find(kernel, chain->addresses[i], walk->time);

		op_stack_push(walk->stack,
			      (struct op_frame){ .place = place, .is_return_address = true });
	}
	if (walk->stack->count >= walk->longest_chain)
		return OP_ROOT_TOO_DEEP;

	/* On 32-bit Arm, a system call returns to the very start of ret_fast_syscall. */
	if (walk->sample->registers && walk->sample->registers->arch == &op_unwind_arch_arm)
		op_walk_last_frame(walk)->is_return_address = false;
	return OP_TRY_NEXT_PRODUCER;
}
