/* What an ELF file says about places in and around its code, beyond the names of functions. */
#ifndef PP_CODE_LANDMARKS_H
#define PP_CODE_LANDMARKS_H

#include "libop/image/elf/elf_file.h"
#include "libutil/string_pool.h"

enum op_code_mode { OP_CODE_PLAIN, OP_CODE_THUMB, OP_CODE_DATA };

/* Addresses are the file's; a module's are those of module.h. */
struct op_mode_change {
	uint64_t address;
	enum op_code_mode mode;
};

/* A variable, or a slot that the loader fills with the address of something. */
struct op_named_data {
	uint64_t address;
	uint64_t size;
	const char *name;
};

/* In a module: where an instruction will be made to point. */
struct op_relocation {
	uint64_t address;
	const char *name; /* of a symbol or a section */
	int64_t addend;
	bool is_in_own_code;
	uint64_t symbol_address; /* if it is */
};

struct op_landmarks {
	OP_VECTOR(struct op_mode_change) modes;
	OP_VECTOR(struct op_named_data) data;
	OP_VECTOR(struct op_relocation) relocations;
	struct op_string_pool names;
};

/* Adds to what is there, so a debug file may follow its binary. */
void op_landmarks_read(struct op_landmarks *landmarks, Elf *elf);
void op_landmarks_deinit(struct op_landmarks *landmarks);

/* ARM code changes between two instruction sets, and has constants among its instructions. */
enum op_code_mode op_landmarks_mode(const struct op_landmarks *landmarks, uint64_t address);

/* Both give NULL if there is none. */
const struct op_named_data *op_landmarks_data(const struct op_landmarks *landmarks,
					      uint64_t address);
const struct op_relocation *op_landmarks_relocation(const struct op_landmarks *landmarks,
						    uint64_t start, uint64_t end);

#endif
