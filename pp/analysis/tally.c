#include "pp/analysis/tally.h"

static int compare_tallied(const void *left, const void *right)
{
	const struct op_tallied *a = left;
	const struct op_tallied *b = right;

	return OP_COMPARE(b->weight, a->weight) ?: OP_COMPARE(a->key, b->key);
}

void op_tally_sort(struct op_tally *tally)
{
	op_vector_sort(&tally->table, compare_tallied);
}

struct op_tallied op_tally_heaviest(struct op_tally *tally)
{
	op_tally_sort(tally);
	return tally->table.count ? tally->table.items[0] : (struct op_tallied){ 0 };
}

void op_tally_deinit(struct op_tally *tally)
{
	op_table_deinit(&tally->table);
}
