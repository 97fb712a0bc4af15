/*
 * The inputs of scripts.c and vms.c, as tests/tools/script_memory.c writes them. Each is a struct,
 * and then pieces of memory to the end, each with its bytes.
 */
#ifndef TESTS_FUZZ_STORED_MEMORY_H
#define TESTS_FUZZ_STORED_MEMORY_H

#include "daemon/vm/hotspot/hotspot.h"
#include "daemon/vm/hotspot/state.h"

/* If they are not 0: after this many reads the memory changes, and the process is gone. */
struct stored_fate {
	uint32_t changes_after;
	uint32_t exits_after;
};

struct stored_thread {
	struct op_script_process process;
	uint64_t pointer;
	struct stored_fate fate;
};

struct stored_vm {
	uint8_t is_java;
	uint8_t was_called;
	uint8_t has_stack;
	struct stored_fate fate;
	uint64_t bias;
	struct op_code_range code;
	uint64_t values[OP_MOST_RUNTIME_VALUES];
	struct op_hotspot_layout layout; /* its tables are read unless it has a version */
	uint64_t pc;
	uint64_t registers[16];
	uint8_t stack[4096];
};

struct stored_piece {
	uint64_t address;
	uint64_t size;
};

struct piece_at_hand {
	struct stored_piece where;
	const uint8_t *bytes;
};

/* A host that answers from the pieces. */
struct stored_memory {
	struct op_host host;
	struct stored_fate fate;
	OP_VECTOR(struct piece_at_hand) pieces;
	uint32_t reads;
	uint64_t now;
};

void stored_memory_init(struct stored_memory *memory, struct stored_fate fate,
			struct op_cursor pieces);

struct op_vm *stored_vm_create(const struct stored_vm *stored, const struct op_host *host,
			       int32_t pid);
bool stored_vm_walk(struct op_vm *vm, const struct stored_vm *stored, uint64_t sample_time);

#endif
