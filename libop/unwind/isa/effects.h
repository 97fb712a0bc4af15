/* For the decoders: adds effects to an instruction. */
#ifndef LIBOP_UNWIND_ISA_EFFECTS_H
#define LIBOP_UNWIND_ISA_EFFECTS_H

#include "libop/unwind/isa/instruction.h"
#include "libutil/bits.h"

static inline void op_add_effect(struct op_decoded_instruction *instruction,
				 enum op_effect_kind kind, unsigned operand, unsigned base,
				 int64_t offset)
{
	bool fits = offset == (int32_t)offset;

	instruction->effects[instruction->effect_count++] =
		(struct op_effect){ .kind = (uint8_t)kind,
				    .operand = (uint8_t)operand,
				    .base = (uint8_t)(fits ? base : OP_UNKNOWN),
				    .offset = (int32_t)offset };
}

static inline void op_add_set(struct op_decoded_instruction *instruction, unsigned operand,
			      unsigned base, int64_t offset)
{
	op_add_effect(instruction, OP_EFFECT_SET, operand, base, offset);
}

static inline void op_add_clobber(struct op_decoded_instruction *instruction, unsigned operand)
{
	op_add_set(instruction, operand, OP_UNKNOWN, 0);
}

static inline void op_add_transfer(struct op_decoded_instruction *instruction, bool is_load,
				   unsigned operand, unsigned base, int64_t offset)
{
	op_add_effect(instruction, is_load ? OP_EFFECT_LOAD : OP_EFFECT_STORE, operand, base,
		      offset);
}

static inline void op_add_sum(struct op_decoded_instruction *instruction, unsigned operand,
			      unsigned base, bool subtracts, unsigned index)
{
	op_add_effect(instruction, OP_EFFECT_ADD, operand, base, subtracts ? -1 : 1);
	instruction->effects[instruction->effect_count - 1].index = (uint8_t)index;
}

static inline void op_set_flow(struct op_decoded_instruction *instruction, enum op_flow flow,
			       uint64_t target)
{
	instruction->flow = flow;
	instruction->target = target;
}

#endif
