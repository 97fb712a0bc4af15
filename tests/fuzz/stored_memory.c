#include "tests/fuzz/stored_memory.h"

#include "daemon/vm/v8/v8.h"

static const uint8_t *find_bytes(const struct stored_memory *memory, uint64_t address, size_t size)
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
	struct stored_memory *memory = (struct stored_memory *)host;
	const uint8_t *found = find_bytes(memory, address, size);

	(void)tid;
	memory->reads++;
	if (!found || (memory->fate.exits_after && memory->reads > memory->fate.exits_after))
		return 0;
	memcpy(bytes, found, size);
	if (size && memory->fate.changes_after && memory->reads > memory->fate.changes_after)
		((uint8_t *)bytes)[memory->reads % size] ^= 0x18;
	return size;
}

static int read_memory(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
		       size_t size)
{
	errno = EIO;
	return copy_memory(host, tid, address, bytes, size) == size ? 0 : -1;
}

static size_t gather_memory(const struct op_host *host, int32_t tid,
			    const struct op_memory_span *spans, size_t count, void *bytes)
{
	size_t size = 0;

	for (size_t i = 0; i < count; size += spans[i++].size) {
		if (!copy_memory(host, tid, spans[i].address, (char *)bytes + size, spans[i].size))
			break;
	}
	return size;
}

static uint64_t now(const struct op_host *host)
{
	return ((const struct stored_memory *)host)->now;
}

void stored_memory_init(struct stored_memory *memory, struct stored_fate fate,
			struct op_cursor pieces)
{
	*memory = (struct stored_memory){ .host = { .now = now,
						    .read_memory = read_memory,
						    .copy_memory = copy_memory,
						    .gather_memory = gather_memory },
					  .fate = fate };
	while (pieces.left) {
		struct piece_at_hand piece;

		op_cursor_copy(&pieces, &piece.where, sizeof(piece.where));
		piece.bytes = op_cursor_take(&pieces, piece.where.size);
		if (!pieces.failed)
			op_vector_push(&memory->pieces, piece);
	}
}

struct op_vm *stored_vm_create(const struct stored_vm *stored, const struct op_host *host,
			       int32_t pid)
{
	struct op_runtime runtime = { stored->is_java ? &op_java : &op_javascript,
				      .bias = stored->bias };

	memcpy(runtime.values, stored->values, sizeof(runtime.values));

	struct op_vm *vm = op_vm_create(&runtime, host, pid, stored->code.start);

	op_vector_push(&vm->file_ranges, stored->code);
	if (stored->is_java)
		memcpy(&((struct op_hotspot *)vm)->layout, &stored->layout,
		       offsetof(struct op_hotspot_layout, describes_all_instructions));
	return vm;
}

bool stored_vm_walk(struct op_vm *vm, const struct stored_vm *stored, uint64_t sample_time)
{
	struct op_user_registers registers = { &op_unwind_arch_x86_64, stored->pc,
					       .known = UINT16_MAX };

	memcpy(registers.values, stored->registers, sizeof(stored->registers));
	op_unwind_begin(&vm->run.state, &registers, stored->stack, sizeof(stored->stack));
	vm->run.was_called = stored->was_called;
	vm->run.has_stack = stored->has_stack;
	vm->run.sampled = &registers;
	vm->run.time = sample_time;

	bool is_walked = op_vm_walk(vm);

	if (is_walked)
		vm->run.sampled = NULL;
	return is_walked;
}
