/* What the two instruction sets of 32-bit Arm, A32 and Thumb, have in common. */
#ifndef LIBOP_UNWIND_ISA_ARM_SHARED_H
#define LIBOP_UNWIND_ISA_ARM_SHARED_H

#include "libop/unwind/isa/effects.h"

enum { OP_ARM_SP = 13, OP_ARM_LR = 14, OP_ARM_PC = 15, OP_ARM_WORD = 4 };

/* A load or a store of one or two registers. */
struct op_arm_transfer {
	unsigned registers[2];
	unsigned count;
	bool is_load;
	bool moves_words; /* at a constant offset */
	unsigned base;
	int64_t offset;
	bool adds_first; /* the offset applies to the access, and not only to the write-back */
	bool writes_back;
};

/* In these functions, pc is the value that an instruction reads from that register. */
void op_arm_add_transfer(const struct op_arm_transfer *transfer, uint64_t pc,
			 struct op_decoded_instruction *instruction);

/* These three take the A32 encoding, whose fields Thumb's 32-bit one has at the same places. */
void op_arm_decode_multiple(uint32_t word, struct op_decoded_instruction *instruction);
void op_arm_decode_coprocessor_transfer(uint32_t word, uint64_t pc,
					struct op_decoded_instruction *instruction);
void op_arm_decode_vector_transfer(uint32_t word, struct op_decoded_instruction *instruction);

/* These three know that to write the program counter is to return or to jump. */
void op_arm_set(struct op_decoded_instruction *instruction, unsigned result, unsigned base,
		int64_t offset);
void op_arm_sum(struct op_decoded_instruction *instruction, unsigned result, unsigned base,
		bool subtracts, unsigned index);
void op_arm_clobber(struct op_decoded_instruction *instruction, unsigned result);

op_instruction_decoder op_decode_thumb;

#endif
