/*
 * Landmarks are what a disassembler needs from an ELF file besides functions: mapping symbols,
 * variables and relocations.
 */
#ifndef PP_CODE_LANDMARKS_H
#define PP_CODE_LANDMARKS_H

#include "libop/image/elf/elf_file.h"
#include "libutil/string_pool.h"

enum op_code_mode { OP_CODE_PLAIN, OP_CODE_THUMB, OP_CODE_DATA };

/* Addresses here are link addresses. A module's are as libop/image/elf/module.h describes. */
struct op_mode_change {
	uint64_t address;
	enum op_code_mode mode;
};

/* A variable, or a slot such as a GOT entry that the dynamic loader fills with an address. */
struct op_named_data {
	uint64_t address;
	uint64_t size;
	const char *name;
};

/* A relocation in a module's code. It says what an instruction will refer to once loaded. */
struct op_relocation {
	uint64_t address;
	const char *name; /* of a symbol or a section */
	int64_t addend;
	bool is_in_own_code;
	uint64_t symbol_address; /* valid only if is_in_own_code is set */
};

struct op_landmarks {
	OP_VECTOR(struct op_mode_change) modes;
	OP_VECTOR(struct op_named_data) data;
	OP_VECTOR(struct op_relocation) relocations;
	struct op_string_pool names;
};

/* This adds to the landmarks, so it can be called for a binary and then for its debug file. */
void op_landmarks_read(struct op_landmarks *landmarks, Elf *elf);
void op_landmarks_deinit(struct op_landmarks *landmarks);

/* ARM code changes between two instruction sets, and has constants among its instructions. */
enum op_code_mode op_landmarks_mode(const struct op_landmarks *landmarks, uint64_t address);

/* Both return NULL if there is none. */
const struct op_named_data *op_landmarks_data(const struct op_landmarks *landmarks,
					      uint64_t address);
const struct op_relocation *op_landmarks_relocation(const struct op_landmarks *landmarks,
						    uint64_t start, uint64_t end);

#endif
