/* The input of scripts.c, as tests/tools/script_memory.c writes it. */
#ifndef TESTS_FUZZ_STORED_MEMORY_H
#define TESTS_FUZZ_STORED_MEMORY_H

#include "daemon/script/runtime.h"

/* Pieces follow to the end, each with its bytes. */
struct stored_thread {
	struct op_script_process process;
	uint64_t pointer;

	/* If they are not 0: after this many reads the memory changes, and the process is gone. */
	uint32_t changes_after;
	uint32_t exits_after;
};

struct stored_piece {
	uint64_t address;
	uint64_t size;
};

#endif
