/* The input is a process's memory, in which a script's stack is walked and then named. */
#include "daemon/script/reader.h"
#include "libutil/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/stored_memory.h"

enum { SERIAL = 1 };

struct piece {
	struct stored_piece where;
	const uint8_t *bytes;
};

struct memory {
	struct op_host host;
	struct stored_thread thread;
	OP_VECTOR(struct piece) pieces;
	uint32_t reads;
};

static const uint8_t *find_bytes(const struct memory *memory, uint64_t address, size_t size)
{
	op_each (piece, &memory->pieces) {
		uint64_t offset = address - piece->where.address;

		if (offset < piece->where.size && size <= piece->where.size - offset)
			return piece->bytes + offset;
	}
	return NULL;
}

static size_t copy_memory(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
			  size_t size)
{
	struct memory *memory = (struct memory *)host;
	const uint8_t *found = find_bytes(memory, address, size);

	(void)tid;
	memory->reads++;
	if (!found || (memory->thread.exits_after && memory->reads > memory->thread.exits_after))
		return 0;
	memcpy(bytes, found, size);
	if (size && memory->thread.changes_after && memory->reads > memory->thread.changes_after)
		((uint8_t *)bytes)[memory->reads % size] ^= 0x18;
	return size;
}

static uint64_t thread_serial(const struct op_host *host, int32_t pid, int32_t tid)
{
	(void)host;
	(void)pid;
	(void)tid;
	return SERIAL;
}

static uint64_t now(const struct op_host *host)
{
	(void)host;
	return 0;
}

static void take_pieces(struct memory *memory, struct op_cursor *input)
{
	while (input->left) {
		struct piece piece;

		op_cursor_copy(input, &piece.where, sizeof(piece.where));
		piece.bytes = op_cursor_take(input, piece.where.size);
		if (!input->failed)
			op_vector_push(&memory->pieces, piece);
	}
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
	struct memory memory = {
		.host = { .now = now, .copy_memory = copy_memory, .thread_serial = thread_serial }
	};
	struct op_script_process *process = &memory.thread.process;

	/* Only Python's layout can come from the process's own file. */
	op_cursor_copy(&input, &memory.thread, sizeof(memory.thread));
	if (input.failed || process->language >= OP_SCRIPT_LANGUAGES ||
	    (process->language == OP_RUBY && !process->ruby.frame_size))
		return 0;
	take_pieces(&memory, &input);

	const struct op_script_target target = { &memory.host, *process, .pid = 1, .tid = 1 };
	struct op_blocked_thread thread = { SERIAL, .pointer = memory.thread.pointer };

	if (op_read_blocked_script(&target, &thread, &stack))
		name_frames(&target, &stack);
	op_vector_deinit(&memory.pieces);
	return 0;
}
