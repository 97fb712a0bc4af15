/* The functions of a Go program, with their names and frame sizes, from Go's own table. */
#ifndef LIBOP_IMAGE_ELF_GO_TABLE_H
#define LIBOP_IMAGE_ELF_GO_TABLE_H

#include "libop/image/elf/elf_file.h"

struct op_go_table;

/* Addresses are virtual addresses, as linked. */
struct op_go_function {
	uint32_t index;
	uint64_t entry;
	uint64_t end; /* the next function's entry, so padding is included */
	const char
		*name; /* as the runtime has it, with no ".abi0"; it lasts as long as the table */

	/* The runtime's TOPFRAME and SPWRITE. Go 1.16 has neither. */
	bool is_top_frame;
	bool writes_stack_pointer;
};

/* NULL if the file has none, or a damaged one. elf and fd may be closed afterwards. */
struct op_go_table *op_go_table_load(Elf *elf, int fd);
void op_go_table_destroy(struct op_go_table *table);

/* The bytes of memory that it holds. */
size_t op_go_table_size(const struct op_go_table *table);

bool op_go_find_function(const struct op_go_table *table, uint64_t address,
			 struct op_go_function *function);

/* Functions are in the order of their addresses. False past the last. */
bool op_go_function_at(const struct op_go_table *table, uint32_t index,
		       struct op_go_function *function);

/*
 * Gives how far the stack pointer is below its value at the function's entry. False for padding,
 * and for C functions, which the table lists if Go's own linker has linked them.
 */
bool op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
		      uint64_t address, uint32_t *size);

/* The bytes of code that have a frame size: the function without its padding, or 0. */
uint64_t op_go_code_size(const struct op_go_table *table, const struct op_go_function *function);

#endif
