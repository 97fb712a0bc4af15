/* The running kernel's identity and symbols. "root" is "" except in tests. */
#ifndef LIBOP_IMAGE_KERNEL_KALLSYMS_H
#define LIBOP_IMAGE_KERNEL_KALLSYMS_H

#include "libop/image/symtab.h"
#include "libutil/string_pool.h"

#define OP_KALLSYMS_PATH "/proc/kallsyms"

/* Returns the kernel's build-id or, without one, an id that is valid for this boot. */
struct op_image_id op_kernel_id(const char *root);

/* Finds _stext, near the start of the file. If addresses are hidden, the error names the sysctl. */
int op_kallsyms_text_start(const char *root, uint64_t *address, struct op_error *err);

/* The functions of the modules that are loaded now. */
struct op_module_symbol {
	const char *module; /* points into the pool "modules" */
	uint64_t address;
	size_t name; /* offset into names */
	enum op_binding binding;
};

struct op_module_symbols {
	OP_VECTOR_FIELDS(struct op_module_symbol);
	struct op_string_pool modules;
	struct op_buffer names;
};

int op_kallsyms_read_modules(const char *root, struct op_module_symbols *symbols,
			     struct op_error *err);
void op_module_symbols_deinit(struct op_module_symbols *symbols);

/* Which of a function's aliases to keep: the plainest, or the last one as OProfile does. */
enum op_alias_rule { OP_PLAINEST_ALIAS, OP_LAST_ALIAS };

/* The kernel's own functions, at offsets from _stext, with one segment up to _etext. */
int op_kallsyms_read_kernel(const char *root, enum op_alias_rule rule, struct op_symtab *symtab,
			    struct op_error *err);

/* These two take the path of kallsyms, or of a copy. An address is 0 if it is hidden or missing. */
int op_kallsyms_read_file(const char *path, enum op_alias_rule rule, struct op_symtab *symtab,
			  struct op_error *err);
uint64_t op_kallsyms_address_in(const char *path, const char *name);

/* The name that the compiler gave a function, as "f.isra.0", or NULL. The caller frees it. */
char *op_kallsyms_find_clone(const char *root, const char *function);

#endif
