#include "daemon/trigger/arch/arch.h"

#ifdef OP_ARCH_X86_64
#include <elf.h>
#include <sys/reg.h>

#include "libop/unwind/isa/x86_shape.h"
#include "libutil/cursor.h"

enum { CALL = 0xe8, INDIRECT = 0xff, MOVE_OR_XBEGIN = 0xc7, RETURN = 0xc3, JUMP_SIZE = 14 };

/* Opcode extensions of those, in the reg field of the ModRM byte. */
enum { NEAR_CALL = 2, FAR_CALL = 3, PUSH = 6, XBEGIN = 7 };

const struct op_arch op_arch = {
	.machine = EM_X86_64,
	.trap_advance = 1,
	.call_push = 8,
	.system_call = { { 0x0f, 0x05 }, 2 },
	.pc = RIP,
	.sp = RSP,
	.first_argument = RDI,
	.call_number = RAX,
	.current_call = ORIG_RAX,
	.call_arguments = { RDI, RSI, RDX, R10, R8, R9 },
	.call_result = RAX,
};

unsigned long op_arch_pc(const struct op_registers *registers)
{
	return registers->words[RIP];
}

void op_arch_set_pc(struct op_registers *registers, unsigned long address)
{
	registers->words[RIP] = address;
}

struct op_code op_arch_breakpoint(unsigned long address)
{
	(void)address;
	return (struct op_code){ { 0xcc }, 1 };
}

static bool decode(const struct op_instruction *instruction, struct op_x86_shape *shape)
{
	return op_x86_find_shape(OP_X86_64, instruction->bytes, sizeof(instruction->bytes), shape);
}

size_t op_arch_length(const struct op_instruction *instruction)
{
	struct op_x86_shape shape;

	return decode(instruction, &shape) ? shape.length : 0;
}

/* Nothing is emulated on x86-64, since branches and RIP-relative operands can be relocated. */
bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers)
{
	(void)instruction;
	(void)memory_fd;
	(void)registers;
	return false;
}

static uint64_t signed_field(const uint8_t *bytes, size_t size)
{
	struct op_cursor cursor = op_cursor_over(bytes, size);

	return op_sign_extend(op_cursor_fixed(&cursor, size), 8 * (unsigned)size);
}

static void put_jump(struct op_buffer *code, uint64_t target)
{
	op_buffer_append(code, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
	op_buffer_put_fixed(code, target, 8);
}

static void put_branch(const struct op_instruction *instruction, const struct op_x86_shape *shape,
		       struct op_buffer *code)
{
	size_t target_at = shape->length - shape->branch_size;
	uint64_t next = instruction->address + shape->length;
	uint64_t target = next + signed_field(instruction->bytes + target_at, shape->branch_size);

	if (shape->has_plain_opcode && shape->opcode == CALL) {
		op_buffer_append(code, "\xff\x35", 2); /* push the address stored after the jump */
		op_buffer_put_fixed(code, JUMP_SIZE, 4);
		put_jump(code, target);
		op_buffer_put_fixed(code, next, 8);
		return;
	}
	/* Keep the branch, but aim it at the second of two absolute jumps: not taken, taken. */
	op_buffer_append(code, instruction->bytes, target_at);
	op_buffer_put_fixed(code, JUMP_SIZE, shape->branch_size);
	put_jump(code, next);
	put_jump(code, target);
}

/*
 * The callee must see the original return address, not the detour's. So push the call's target
 * twice, overwrite the first copy with that return address, and RET to the target.
 */
static void finish_indirect_call(const struct op_x86_shape *shape, uint64_t next,
				 struct op_buffer *code)
{
	code->items[shape->modrm_at] ^= (NEAR_CALL ^ PUSH) << 3;
	op_buffer_append(code, "\xff\x34\x24", 3); /* push (%rsp) */
	op_buffer_append(code, "\xc7\x44\x24\x08", 4); /* movl $..., 8(%rsp) */
	op_buffer_put_fixed(code, next & UINT32_MAX, 4);
	op_buffer_append(code, "\xc7\x44\x24\x0c", 4); /* movl $..., 12(%rsp) */
	op_buffer_put_fixed(code, next >> 32, 4);
	op_buffer_put_fixed(code, RETURN, 1);
}

static bool is_extended(const struct op_instruction *instruction, const struct op_x86_shape *shape,
			uint8_t opcode, unsigned extension)
{
	return shape->has_plain_opcode && shape->opcode == opcode &&
	       op_x86_extension(instruction->bytes[shape->modrm_at]) == extension;
}

bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code)
{
	struct op_x86_shape shape;

	(void)memory_fd;
	if (!decode(instruction, &shape) || is_extended(instruction, &shape, INDIRECT, FAR_CALL) ||
	    is_extended(instruction, &shape, MOVE_OR_XBEGIN, XBEGIN))
		return false;
	if (shape.branch_size) {
		put_branch(instruction, &shape, code);
		return true;
	}
	op_buffer_append(code, instruction->bytes, shape.length);
	if (shape.is_rip_relative) {
		uint8_t *field = code->items + shape.modrm_at + 1;
		uint64_t distance = signed_field(field, 4) + instruction->address - place;

		if (op_sign_extend(distance, 32) != distance)
			return false;
		memcpy(field, &distance, 4);
	}
	if (is_extended(instruction, &shape, INDIRECT, NEAR_CALL))
		finish_indirect_call(&shape, instruction->address + shape.length, code);
	else
		put_jump(code, instruction->address + shape.length);
	return true;
}
#endif
