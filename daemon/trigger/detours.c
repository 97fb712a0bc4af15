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
	op_vector_deinit(&detours->registers);
	op_vector_deinit(&detours->chain);
}

static uint64_t origin_of(struct op_detours *detours, pid_t pid, uint64_t address)
{
	struct op_detour_key key = { (uint64_t)pid, address - address % OP_DETOUR_SIZE };
	const struct op_detour *detour = op_table_find(&detours->table, &key);

	return detour ? detour->origin : address;
}

static void correct_words(struct op_detours *detours, pid_t pid, const void *words, size_t count,
			  uint64_t *corrected)
{
	struct op_cursor cursor = op_cursor_over(words, count * sizeof(*corrected));

	while (cursor.left)
		*corrected++ = origin_of(detours, pid, op_cursor_native64(&cursor));
}

void op_detours_correct(struct op_detours *detours, pid_t pid, size_t register_count,
			struct op_sample *sample)
{
	size_t chain_length = sample->chain.left / sizeof(uint64_t);

	sample->address = origin_of(detours, pid, sample->address);
	if (sample->registers) {
		op_vector_reserve(&detours->registers, register_count);
		correct_words(detours, pid, sample->registers, register_count,
			      detours->registers.items);
		sample->registers = detours->registers.items;
	}
	if (chain_length) {
		op_vector_reserve(&detours->chain, chain_length);
		correct_words(detours, pid, sample->chain.at, chain_length, detours->chain.items);
		sample->chain =
			op_cursor_over(detours->chain.items, chain_length * sizeof(uint64_t));
	}
}
