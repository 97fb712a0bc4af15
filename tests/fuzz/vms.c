/* The input is a stack of HotSpot or V8, and the memory that its frames refer to. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/stored_memory.h"

static void check_names(const struct op_vm_run *run)
{
	assert(run->frames.count <= OP_MOST_VM_FRAMES);
	op_each (frame, &run->frames)
		assert(frame->first_name + frame->name_count <= run->names.count);
	op_each (name, &run->names)
		assert(!*name || strlen((*name)->function->name) < 8 * OP_SCRIPT_LONGEST_TEXT);
}

/*
 * The same stack is walked with what is known, from an interrupted instruction, and after a sweep.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { WALKS = 4 };
	static struct stored_vm stored;
	struct op_cursor input = op_cursor_over(data, size);
	struct stored_memory memory;

	op_cursor_copy(&input, &stored, sizeof(stored));
	if (input.failed)
		return 0;
	stored_memory_init(&memory, stored.fate, input);

	struct op_vm *vm = stored_vm_create(&stored, &memory.host, 1);

	for (int walk = 0; walk < WALKS; walk++) {
		memory.now += 50 * OP_MILLISECOND;
		stored.was_called &= walk < 2;
		if (!stored_vm_walk(vm, &stored, memory.now - OP_MILLISECOND))
			abort();
		check_names(&vm->run);
		if (walk == 2)
			op_vm_sweep(vm, OP_HOUR, true);
	}
	op_vm_sweep(vm, OP_HOUR, true);
	assert(!vm->facts.size && !vm->code.sites.count);
	op_vm_destroy(vm);
	op_vector_deinit(&memory.pieces);
	return 0;
}
