#include "pp/analysis/ranking.h"

static int compare_ranked(const void *left, const void *right)
{
	const struct op_ranked *a = left;
	const struct op_ranked *b = right;

	return OP_COMPARE(b->weight, a->weight) ?: OP_COMPARE(a->key, b->key);
}

void op_ranking_sort(struct op_ranking *ranking)
{
	op_vector_sort(&ranking->table, compare_ranked);
}

struct op_ranked op_ranking_heaviest(struct op_ranking *ranking)
{
	op_ranking_sort(ranking);
	return ranking->table.count ? ranking->table.items[0] : (struct op_ranked){ 0 };
}

void op_ranking_deinit(struct op_ranking *ranking)
{
	op_table_deinit(&ranking->table);
}
