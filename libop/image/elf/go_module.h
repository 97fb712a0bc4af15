/*
 * Finds the tables that the Go runtime keeps about its own code, which no strip tool removes. The
 * function table (pclntab) starts with a pcHeader, and a moduledata record says what its offsets
 * count from. Go 1.16 to 1.26 are understood.
 */
#ifndef LIBOP_IMAGE_ELF_GO_MODULE_H
#define LIBOP_IMAGE_ELF_GO_MODULE_H

#include "libop/image/elf/elf_memory.h"

/* Each format is named after the first version that wrote it. */
enum op_go_format { OP_GO_1_16, OP_GO_1_18, OP_GO_1_20 };

/* The parts of the function table, in the order in which they are stored. */
enum op_go_part {
	OP_GO_NAMES, /* funcnametab: the functions' names */
	OP_GO_UNITS, /* cutab: for each compilation unit, offsets into OP_GO_FILES */
	OP_GO_FILES, /* filetab: the paths of source files */
	OP_GO_VALUES, /* pctab: tables that give a value for each address of a function */
	OP_GO_FUNCTIONS, /* functab: an index by address, and then a record for each function */
	OP_GO_PARTS,
};

/* It borrows elf and fd, and owns nothing. */
struct op_go_module {
	struct op_elf_memory memory;
	enum op_go_format format;
	uint32_t function_count;
	uint32_t instruction_unit; /* the value tables count addresses in these many bytes */
	struct op_elf_span parts[OP_GO_PARTS];
	uint64_t code_start; /* the first function's entry */
	uint64_t code_end;
	uint64_t text; /* from Go 1.18 on, entries are offsets from here */
	uint64_t function_data; /* and inline trees from here; 0 if it is unknown */
};

/* Whether Go's linker left its marks in the file. It reads only headers and notes. */
bool op_elf_is_go(Elf *elf);

/* The section of a Go file that should hold the function table, or NULL. */
Elf_Scn *op_go_table_section(Elf *elf);

/* False if the file has no function table, or one of an unknown format. */
bool op_go_module_find(struct op_go_module *module, Elf *elf, int fd);

/* Replaces bytes with one part. In the parts that hold strings, the last is always terminated. */
bool op_go_module_read(const struct op_go_module *module, enum op_go_part part,
		       struct op_buffer *bytes);

#endif
