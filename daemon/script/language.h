/* What differs between the languages, outside of the walk itself. Each is a file and a row. */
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

/* Notes the function in which the interpreter runs a script's frames, if the file names it. */
void op_runtime_find_loop(struct op_runtime *runtime, const struct op_runtime_file *file,
			  const char *name);

/* Says why its frames cannot be read. The text follows "FILE is". */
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
	const char *file_name; /* how those of its runtime start, after any "lib" */

	/* NULL for an interpreter, whose frames are not on the native stack. */
	const struct op_vm_kind *vm;

	const char *top_level; /* the name of code that has none */

	bool has_inner_loop; /* the loop's callee does the running */
	bool jumps_to_jit_code; /* which then has the loop's own frame */

	/* False if the file is not this language's runtime. It may fill in a problem instead. */
	bool (*probe)(const struct op_runtime_file *file, struct op_runtime *runtime);

	/* 0 if it is not known. The table is hostile, and may be cut short. */
	uint32_t (*line_at)(const struct op_line_table *table, uint32_t position);
};

/* The interpreters. */
extern const struct op_language op_python, op_ruby, op_php;
extern const struct op_language *const op_languages[OP_SCRIPT_LANGUAGES];

#endif
