/* What differs between languages, apart from the stack walk. Each language has its own file. */
#ifndef DAEMON_SCRIPT_LANGUAGE_H
#define DAEMON_SCRIPT_LANGUAGE_H

#include "daemon/script/runtime.h"
#include "libop/image/elf/elf_memory.h"

/* A file that may be a runtime. */
struct op_runtime_file {
	struct op_elf_memory memory;
	bool has_runtimes_name; /* only then is .symtab searched, which takes longer */
};

/* A symbol that the file defines. Its address is 0 if there is none. */
struct op_elf_span op_runtime_symbol(const struct op_runtime_file *file, const char *name);

/* The 32-bit variable at this address of the file, or 0 if there is none. */
uint32_t op_runtime_read_int(const struct op_runtime_file *file, uint64_t address);

/* Records the extent of the interpreter's main loop, if the file has a symbol for it. */
void op_runtime_find_loop(struct op_runtime *runtime, const struct op_runtime_file *file,
			  const char *name);

/* Records why the runtime's frames cannot be read. The text completes "FILE is ...". */
void op_runtime_refuse(struct op_runtime *runtime, const char *format, ...) OP_PRINTF(2);

/* What maps a function's positions to lines. */
struct op_line_table {
	uint32_t first_line;
	uint32_t format;
	uint32_t entry_size;
	struct op_buffer entries;
	struct op_buffer index;
};

struct op_language {
	const char *name; /* as in sessions */
	const char *title;
	const char *file_name; /* how its runtime's file names start, after any "lib" */

	/* NULL for an interpreter, whose frames are not on the native stack. */
	const struct op_vm_kind *vm;

	const char *top_level; /* the name given to top-level code */

	bool has_inner_loop; /* the loop calls another function to run the bytecode */
	bool jumps_to_jit_code; /* JIT code runs in the loop's own native frame */

	/*
	 * Returns whether the file is this language's runtime. If its version is not supported,
	 * this returns true and sets runtime->problem.
	 */
	bool (*probe)(const struct op_runtime_file *file, struct op_runtime *runtime);

	/* Returns the line, or 0. The table comes from the process, and may be cut or corrupt. */
	uint32_t (*line_at)(const struct op_line_table *table, uint32_t position);
};

/* The interpreters. */
extern const struct op_language op_python, op_ruby, op_php;
extern const struct op_language *const op_languages[OP_SCRIPT_LANGUAGES];

#endif
