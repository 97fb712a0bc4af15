/* The input is a process's memory, in which a script's stack is walked and then named. */
#include "daemon/script/reader.h"
#include "libutil/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/stored_memory.h"

enum { SERIAL = 1 };

static uint64_t thread_serial(const struct op_host *host, int32_t pid, int32_t tid)
{
	(void)host;
	(void)pid;
	(void)tid;
	return SERIAL;
}

static void name_frames(const struct op_script_target *target, const struct op_script_stack *stack)
{
	op_auto(op_script_functions_deinit) struct op_script_functions functions = { 0 };

	assert(stack->header.count <= OP_SCRIPT_MOST_SLOTS);
	op_read_script_functions(target, stack, &functions);
	for (size_t i = 0; i < stack->header.count; i++) {
		const struct op_script_frame *frame =
			op_script_functions_frame(&functions, &stack->slots[i]);

		assert(!frame || strlen(frame->function->name) < 5 * OP_SCRIPT_LONGEST_TEXT);
	}
	op_script_functions_sweep(&functions, UINT64_MAX / 2);
	assert(!functions.by_content.count && !functions.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct op_script_stack stack;
	struct op_cursor input = op_cursor_over(data, size);
	struct stored_thread stored;
	const struct op_script_process *process = &stored.process;
	struct stored_memory memory;

	/* Only Python's layout can come from the process's own file. */
	op_cursor_copy(&input, &stored, sizeof(stored));
	if (input.failed || process->language >= OP_SCRIPT_LANGUAGES ||
	    (process->language == OP_RUBY && !process->ruby.frame_size))
		return 0;
	stored_memory_init(&memory, stored.fate, input);
	memory.host.thread_serial = thread_serial;

	const struct op_script_target target = { &memory.host, *process, .pid = 1, .tid = 1 };
	struct op_blocked_thread thread = { SERIAL, .pointer = stored.pointer };

	if (op_read_blocked_script(&target, &thread, &stack))
		name_frames(&target, &stack);
	op_vector_deinit(&memory.pieces);
	return 0;
}
