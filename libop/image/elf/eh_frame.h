/* .eh_frame: the unwinding tables that even a stripped file keeps. */
#ifndef LIBOP_IMAGE_ELF_EH_FRAME_H
#define LIBOP_IMAGE_ELF_EH_FRAME_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"
#include "libutil/cursor.h"

struct op_eh_frame {
	unsigned char ident[EI_NIDENT];
	struct op_buffer bytes; /* for the caller to free */
	uint64_t address;
};

/* The entry of one function, with what it shares with others. */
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

/* False if the file has none. */
bool op_eh_frame_load(struct op_eh_frame *table, Elf *elf, int fd);

/* True if a function's entry is at this offset. *next is that of the following one, or 0. */
bool op_eh_frame_entry(const struct op_eh_frame *table, uint64_t offset, struct op_fde *fde,
		       uint64_t *next);

/* Sorted by start: the linker's own index if there is one. */
void op_eh_frame_index(const struct op_eh_frame *table, Elf *elf, int fd,
		       struct op_fde_index *index);

/* A number in the file's byte order. */
uint64_t op_eh_frame_take_fixed(const struct op_eh_frame *table, struct op_cursor *cursor,
				size_t size, bool is_signed);

/* Gives bounds one range, with an empty name, for each entry. Damage ends the list early. */
void op_eh_frame_read_bounds(Elf *elf, int fd, struct op_symtab *bounds);

#endif
