/* Prints instructions as objdump does, through libopcodes. Use only one disassembler at a time. */
#ifndef PP_CODE_DISASSEMBLER_H
#define PP_CODE_DISASSEMBLER_H

#include <stdbool.h>

#include "libutil/buffer.h"

struct op_disassembler;

struct op_elf_machine {
	unsigned code; /* as in an ELF header */
	bool is_64_bit;
	bool is_big_endian;
};

/* options is a comma-separated list as for objdump -M, or NULL. */
struct op_disassembler *op_disassembler_create(struct op_elf_machine machine, const char *options,
					       struct op_error *err);
void op_disassembler_destroy(struct op_disassembler *self);

/* Returns BFD's name for the file format, such as "elf64-x86-64". */
const char *op_disassembler_format(const struct op_disassembler *self);

/* Returns a comma-separated list of the options that this machine lacks, or NULL. */
const char *op_disassembler_unused_options(const struct op_disassembler *self);

struct op_machine_code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* of the first byte */
	bool is_thumb;

	/* Appends an address that an instruction refers to. */
	void (*put_target)(void *context, uint64_t address, struct op_buffer *text);
	void *context;
};

/* Replaces text with the instruction at offset, and returns its length, which is never 0. */
size_t op_disassemble(struct op_disassembler *self, const struct op_machine_code *code,
		      size_t offset, struct op_buffer *text);

#endif
