/*
 * All function symbols of an ELF file. Triggers and probes cannot use an op_symtab's ranges, which
 * keep only one name for each address and lose the Thumb bit and the IFUNC type.
 */
#ifndef LIBOP_IMAGE_LOOKUP_FUNCTIONS_H
#define LIBOP_IMAGE_LOOKUP_FUNCTIONS_H

#include <sys/stat.h>

#include "libop/image/symtab.h"

struct op_function {
	size_t name; /* an offset into the file's names */
	uint64_t address; /* as linked; odd for Thumb code */
	uint64_t size;
	bool is_local;
	bool is_indirect; /* an IFUNC, whose address is that of its resolver */
};

struct op_code_file {
	struct stat status;
	char *path;
	unsigned machine; /* the ELF e_machine */
	bool has_our_word_size;
	bool is_stripped; /* it has only .dynsym, and no debug file was found */
	struct op_symtab table; /* only its segments and names are used */
	OP_VECTOR(struct op_function) functions;
};

/* Each file is read once, however many processes run it. All zeros is empty. */
struct op_code_files {
	OP_VECTOR_FIELDS(struct op_code_file *);
};

/*
 * Reads the file at reachable_at, such as /proc/PID/exe, and labels it path. The result is owned by
 * files. Returns NULL on failure.
 */
const struct op_code_file *op_code_files_get(struct op_code_files *files, const char *reachable_at,
					     const char *path, struct op_error *err);
void op_code_files_deinit(struct op_code_files *files);

struct op_loaded_file {
	const struct op_code_file *file;
	unsigned long bias; /* the load bias: run-time address minus link-time address */
};

/* The main program comes first. */
struct op_loaded_files {
	OP_VECTOR_FIELDS(struct op_loaded_file);
};

static inline const char *op_function_name(const struct op_code_file *file,
					   const struct op_function *function)
{
	return (const char *)file->table.names.items + function->name;
}

#endif
