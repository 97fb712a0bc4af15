#include "daemon/source/wait/blocked_stack.h"

#include "libutil/file.h"

void op_blocked_stack_read(struct op_blocked_stack *stack, size_t size)
{
	const struct op_unwind_arch *arch = stack->registers.arch;
	struct op_schedstat after;

	if (arch) {
		errno = 0;
		op_vector_reserve(&stack->bytes, size);
		stack->bytes.count =
			op_read_pages(stack->tid, stack->registers.values[arch->stack_pointer],
				      stack->bytes.items, size);
		stack->is_denied = !stack->bytes.count && errno == EPERM;
	}
	stack->has_run =
		!op_read_schedstat(stack->pid, stack->tid, &after) || after.serial != stack->serial;
}

char *op_blocked_stack_errand_path(int32_t pid)
{
	return op_format("/proc/%d/mem", pid);
}
