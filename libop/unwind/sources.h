/*
 * The sources of unwind information in one image: its tables and its code. This chooses which of
 * them describes an address. It caches code and function starts, but no rows; table.h does that.
 */
#ifndef LIBOP_UNWIND_SOURCES_H
#define LIBOP_UNWIND_SOURCES_H

#include "libop/unwind/code/starts.h"
#include "libop/unwind/rules/cfi_table.h"
#include "libop/unwind/rules/exidx.h"
#include "libop/unwind/rules/go.h"

/* Where a frame is in its image. */
struct op_frame_place {
	uint64_t offset; /* on 32-bit Arm, a return address keeps its Thumb bit */
	bool was_called; /* the offset is a return address */
};

/* The methods of finding a row. All but the first analyze the machine code. */
enum op_unwind_method {
	OP_BY_TABLE, /* CFI, Go's table or Arm's; also PLT stubs and signal trampolines */
	OP_TO_RETURN,
	OP_FROM_START, /* of the function */
	OP_FROM_LABEL, /* which may or may not start a function */
	OP_UNWIND_METHODS,
};

struct op_unwind_sources {
	struct op_cfi_table cfi[OP_CFI_SECTIONS];
	struct op_exidx exidx;
	struct op_go_table *go;
	OP_VECTOR(struct op_code_range) stubs;
	struct op_text text;
	struct op_starts starts;
};

/* sources must be all zeros, and stays so if the file's architecture is not known. */
bool op_unwind_sources_load(struct op_unwind_sources *sources, Elf *elf, int fd);
void op_unwind_sources_of_jit_code(struct op_unwind_sources *sources,
				   const struct op_unwind_arch *arch, struct op_cursor eh_frame,
				   uint64_t code_size);
void op_unwind_sources_deinit(struct op_unwind_sources *sources);

/* Roughly, in bytes. */
size_t op_unwind_sources_size(const struct op_unwind_sources *sources);

/* was_called says that address is a return address. */
void op_unwind_sources_describe(struct op_unwind_sources *sources, enum op_unwind_method method,
				uint64_t address, bool was_called, struct op_unwind_row *row);

/* The function around the address. It is empty unless a table gives its bounds. */
struct op_code_range op_unwind_sources_function(const struct op_unwind_sources *sources,
						uint64_t address);

#endif
