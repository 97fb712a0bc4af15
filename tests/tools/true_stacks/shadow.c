#include "tests/tools/true_stacks/shadow.h"

enum { LONGEST_X86_INSTRUCTION = 15, LONGEST_ARM_INSTRUCTION = 4 };

void shadow_deinit(struct shadow *shadow)
{
	op_vector_deinit(&shadow->callers);
	op_table_deinit(&shadow->calls);
}

static uint64_t stack_pointer(const struct op_user_registers *registers)
{
	return registers->values[registers->arch->stack_pointer];
}

/* What a function that has just been entered will return to. */
static struct true_frame caller_at_entry(struct target *target,
					 const struct op_user_registers *registers)
{
	const struct op_unwind_arch *arch = registers->arch;
	struct true_frame caller = { .stack_pointer = stack_pointer(registers) };

	if (op_has_link_register(arch)) {
		caller.address =
			registers->values[arch->link_register] & ~(uint64_t)arch->thumb_bit;
		return caller;
	}
	target->read_memory(target, caller.stack_pointer, &caller.address, arch->word_size);
	caller.stack_pointer += arch->word_size;
	return caller;
}

/* i386 code learns its own address by calling the next instruction, which pops or adds to it. */
static bool takes_own_address(struct target *target, uint64_t address)
{
	uint8_t opcode = 0;

	target->read_memory(target, address, &opcode, 1);
	return (opcode >= 0x58 && opcode <= 0x5f) || opcode == 0x81;
}

static bool is_x86_call(struct target *target, const struct op_user_registers *before,
			const struct op_user_registers *after)
{
	if (stack_pointer(after) != stack_pointer(before) - before->arch->word_size)
		return false;

	uint64_t pushed = caller_at_entry(target, after).address;
	uint8_t opcode = 0;

	/* The old contents of a slot that was only allocated can look like a return address. */
	target->read_memory(target, before->pc, &opcode, 1);
	if (after->pc - before->pc <= LONGEST_X86_INSTRUCTION && opcode != 0xe8 && opcode != 0xff)
		return false;
	return pushed - before->pc - 1 < LONGEST_X86_INSTRUCTION &&
	       (pushed != after->pc || !takes_own_address(target, pushed));
}

/* A call in a loop can find the link register already set. */
static bool is_arm_call(struct shadow *shadow, struct target *target,
			const struct op_user_registers *before,
			const struct op_user_registers *after)
{
	unsigned link = before->arch->link_register;
	uint64_t address = caller_at_entry(target, after).address;
	const struct known_call *known = op_table_find(&shadow->calls, &before->pc);

	if (address - before->pc - 1 >= LONGEST_ARM_INSTRUCTION)
		return false;
	if (before->values[link] == after->values[link])
		return known && known->return_address == address && after->pc != address;
	op_table_get(&shadow->calls, &before->pc)->return_address = address;
	return true;
}

/* QEMU's step over the return from a signal also runs the interrupted instruction. */
static bool is_back_in(const struct true_frame *caller, const struct op_user_registers *registers)
{
	return (registers->pc == caller->address || caller->was_interrupted) &&
	       stack_pointer(registers) >= caller->stack_pointer;
}

void shadow_follow_instruction(struct shadow *shadow, struct target *target,
			       const struct op_user_registers *before,
			       const struct op_user_registers *after)
{
	const struct true_frame *last =
		shadow->callers.count ? &shadow->callers.items[shadow->callers.count - 1] : NULL;

	if (op_has_link_register(before->arch) ? is_arm_call(shadow, target, before, after) :
						 is_x86_call(target, before, after))
		op_vector_push(&shadow->callers, caller_at_entry(target, after));
	else if (last && is_back_in(last, after))
		shadow->callers.count--;
}

void shadow_enter_handler(struct shadow *shadow, struct target *target,
			  const struct op_user_registers *before,
			  const struct op_user_registers *after)
{
	op_vector_push(&shadow->callers,
		       ((struct true_frame){ before->pc, stack_pointer(before), true }));
	op_vector_push(&shadow->callers, caller_at_entry(target, after));
}
