#include "daemon/source/wait/thread_poll.h"

#include "daemon/host/live/proc.h"
#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/units.h"

static char *thread_path(const struct op_blocked_stack *stack, const char *name)
{
	return op_format("/proc/%d/task/%d/%s", stack->pid, stack->tid, name);
}

static mode_t mode_of_file(const struct op_blocked_stack *stack, int fd)
{
	auto_free char *name = op_format("fd/%d", fd);
	auto_free char *path = thread_path(stack, name);
	struct stat status;

	return stat(path, &status) == 0 ? status.st_mode : 0;
}

/*
 * Parses /proc/PID/task/TID/syscall. It has the call's number, six arguments unless that number is
 * negative, the stack pointer and the program counter.
 */
static void parse_system_call(struct op_thread_poll *polled, char *text)
{
	struct op_user_registers *registers = &polled->stack.registers;

	polled->clues.system_call = strtol(text, &text, 10);
	for (int i = 0; polled->clues.system_call >= 0 && i < 6; i++) {
		uint64_t argument = strtoull(text, &text, 16);

		polled->first_argument = i ? polled->first_argument : argument;
	}

	uint64_t stack_pointer = strtoull(text, &text, 16);

	registers->pc = strtoull(text, &text, 16);
	polled->clues.is_32_bit = sizeof(void *) == 8 && stack_pointer <= UINT32_MAX;
	registers->arch = polled->stack_size ? op_unwind_own_arch() : NULL;
	if (registers->arch && polled->clues.is_32_bit)
		registers->arch = registers->arch->compat;
	if (registers->arch)
		op_user_registers_set(registers, registers->arch->stack_pointer, stack_pointer);
	if (op_reason_needs_file(polled->clues.system_call))
		polled->clues.file_mode = mode_of_file(&polled->stack, (int)polled->first_argument);
}

static void read_thread(void *argument)
{
	struct op_thread_poll *polled = argument;
	auto_free char *path = thread_path(&polled->stack, "syscall");
	auto_free char *text = op_read_setting("", path);
	struct op_proc_stat stat;

	polled->is_denied = !text && (errno == EACCES || errno == EPERM);
	if (text && strcmp(text, "running") == 0)
		return;
	if (text) {
		parse_system_call(polled, text);
		polled->thread_pointer = op_find_thread_pointer(polled->stack.tid);
		op_blocked_stack_read(&polled->stack, polled->stack_size);
	}
	if (!op_proc_read_stat("", polled->stack.pid, polled->stack.tid, &stat))
		return;
	polled->is_blocked = text || stat.state != 'R';
	polled->clues.is_stopped = stat.state == 'T' || stat.state == 't';
	polled->clues.is_kernel_thread = stat.is_kernel_thread;
}

static void destroy_job(void *polled)
{
	op_thread_poll_destroy(polled);
}

struct op_thread_poll *op_thread_poll_take(int32_t pid, int32_t tid, uint64_t serial,
					   size_t stack_size)
{
	struct op_thread_poll *polled = op_new(struct op_thread_poll);
	auto_free char *path = op_blocked_stack_errand_path(pid);
	const struct op_errand errand = { read_thread, destroy_job, polled, path,
					  OP_BLOCKED_STACK_PATIENCE };
	struct op_error ignored;

	polled->stack_size = stack_size;
	polled->stack = (struct op_blocked_stack){ pid, tid, .serial = serial };
	return op_errand_run(&errand, &ignored) < 0 ? NULL : polled;
}

void op_thread_poll_destroy(struct op_thread_poll *polled)
{
	if (!polled)
		return;
	op_buffer_deinit(&polled->stack.bytes);
	free(polled);
}
