#include "daemon/trigger/detours.h"

#include "daemon/trigger/arch/arch.h"

void op_detours_add(struct op_detours *detours, pid_t pid, uint64_t place, uint64_t origin)
{
	struct op_detour_key key = { (uint64_t)pid, place };

	op_table_get(&detours->table, &key)->origin = origin;
}

void op_detours_deinit(struct op_detours *detours)
{
	op_table_deinit(&detours->table);
	op_vector_deinit(&detours->chain);
}

static uint64_t origin_of(struct op_detours *detours, pid_t pid, uint64_t address)
{
	struct op_detour_key key = { (uint64_t)pid, address - address % OP_DETOUR_SIZE };
	const struct op_detour *detour = op_table_find(&detours->table, &key);

	return detour ? detour->origin : address;
}

void op_detours_correct(void *context, int32_t pid, struct op_sample *sample)
{
	struct op_detours *detours = context;

	sample->address = origin_of(detours, pid, sample->address);
	if (sample->registers) {
		struct op_user_registers *registers = &detours->registers;

		*registers = *sample->registers;
		registers->pc = origin_of(detours, pid, registers->pc);
		for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++) {
			if (registers->known >> number & 1)
				registers->values[number] =
					origin_of(detours, pid, registers->values[number]);
		}
		sample->registers = registers;
	}

	detours->chain.count = 0;
	for (size_t i = 0; i < sample->user_chain.count; i++)
		op_vector_push(&detours->chain,
			       origin_of(detours, pid, sample->user_chain.addresses[i]));
	sample->user_chain.addresses = detours->chain.items;
}
