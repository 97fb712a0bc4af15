/* The functions of one image, as sorted ranges that never overlap. All zeros is empty. */
#ifndef LIBOP_IMAGE_SYMTAB_H
#define LIBOP_IMAGE_SYMTAB_H

#include "libop/image/image.h"
#include "libutil/buffer.h"
#include "libutil/hash.h"

/* Where the names came from, poorest first. Stored in sessions. */
enum op_symbol_source {
	OP_SYMBOLS_NONE = 0,
	OP_SYMBOLS_EXPORTED = 1, /* .dynsym */
	OP_SYMBOLS_FULL = 2, /* .symtab, MiniDebugInfo or kallsyms */
	OP_SYMBOLS_DEBUG = 3, /* .symtab of a file with DWARF, the best source there is */
};

/* An executable segment: its offset in the image, and the virtual address it is linked at. */
struct op_code_segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

struct op_symbol_range {
	uint64_t start;
	uint64_t end;
	uint64_t entry; /* the function's address; below start if a nested symbol splits it */
	size_t name; /* offset into names; the name is empty if only the bounds are known */
};

struct op_symtab {
	enum op_symbol_source source;
	OP_VECTOR(struct op_code_segment) segments;
	OP_VECTOR(struct op_symbol_range) ranges;
	struct op_buffer names;

	/* In the image store, the files whose symbols were merged in. See op_elf_fingerprint. */
	OP_VECTOR(struct op_digest) fingerprints;
};

void op_symtab_deinit(struct op_symtab *symtab);
#define auto_symtab op_auto(op_symtab_deinit)

/* False if no segment holds the offset. */
bool op_symtab_address(const struct op_symtab *symtab, uint64_t offset, uint64_t *address);

/* The segment that holds address, or NULL. */
const struct op_code_segment *op_symtab_segment(const struct op_symtab *symtab, uint64_t address);

/* The range that covers address, or NULL. */
const struct op_symbol_range *op_symtab_find(const struct op_symtab *symtab, uint64_t address);

static inline const char *op_symtab_name(const struct op_symtab *symtab,
					 const struct op_symbol_range *range)
{
	return (const char *)symtab->names.items + range->name;
}

/* Among names for one address, an earlier binding is preferred. */
enum op_binding { OP_BIND_GLOBAL, OP_BIND_WEAK, OP_BIND_LOCAL, OP_BIND_MARKER };

/* A symbol as read from its source. It may be an alias, have no size, or lie inside another. */
struct op_raw_symbol {
	uint64_t address;
	uint64_t end; /* for a sizeless symbol, an upper bound */
	size_t name;
	enum op_binding binding;
	bool sizeless; /* it extends to the next symbol */
};

struct op_raw_symbols {
	OP_VECTOR_FIELDS(struct op_raw_symbol);
};

/* Stores a name and gives its offset, for op_raw_symbol. */
size_t op_symtab_add_name(struct op_symtab *symtab, const char *name, size_t length);

/* Adds the ranges of filler that start in a gap of symtab, each up to the end of its gap. */
void op_symtab_fill_gaps(struct op_symtab *symtab, const struct op_symtab *filler);

/* Builds the ranges of symtab from symbols, which it sorts in place. */
void op_symtab_build(struct op_symtab *symtab, struct op_raw_symbols *symbols);

#endif
