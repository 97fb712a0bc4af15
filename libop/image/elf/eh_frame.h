/*
 * Reads call frame information (CFI): .eh_frame, which even a stripped file keeps, and
 * .debug_frame, which has nearly the same format.
 */
#ifndef LIBOP_IMAGE_ELF_EH_FRAME_H
#define LIBOP_IMAGE_ELF_EH_FRAME_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"
#include "libutil/cursor.h"

enum op_cfi_section { OP_EH_FRAME, OP_DEBUG_FRAME, OP_CFI_SECTIONS };

struct op_eh_frame {
	enum op_cfi_section section;
	unsigned char ident[EI_NIDENT];
	struct op_buffer bytes; /* for the caller to free */
	uint64_t address;
};

/* A frame description entry (FDE), which covers one function, with the fields of its CIE. */
struct op_fde {
	uint64_t start;
	uint64_t end;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	bool is_signal_frame;
	struct op_cursor common_instructions;
	struct op_cursor instructions;
};

struct op_fde_place {
	uint64_t start;
	uint64_t offset;
};

struct op_fde_index {
	OP_VECTOR_FIELDS(struct op_fde_place);
};

/* These return false if the file has none. */
bool op_eh_frame_load(struct op_eh_frame *table, Elf *elf, int fd);
bool op_debug_frame_load(struct op_eh_frame *table, Elf *elf);

/* Returns true if a valid FDE is at offset. Sets *next to the next entry's offset, or 0. */
bool op_eh_frame_entry(const struct op_eh_frame *table, uint64_t offset, struct op_fde *fde,
		       uint64_t *next);

/* Lists the FDEs by start address, using the search table of .eh_frame_hdr if there is one. */
void op_eh_frame_index(const struct op_eh_frame *table, Elf *elf, int fd,
		       struct op_fde_index *index);

/* Reads a number of size bytes in the file's byte order. */
uint64_t op_eh_frame_take_fixed(const struct op_eh_frame *table, struct op_cursor *cursor,
				size_t size, bool is_signed);

/* Adds an unnamed range to bounds for each FDE. It stops at the first damaged entry. */
void op_eh_frame_read_bounds(Elf *elf, int fd, struct op_symtab *bounds);

#endif
