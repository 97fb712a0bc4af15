/* Adds up weights by any key, to find the heaviest. All zeros is an empty ranking. */
#ifndef PP_ANALYSIS_RANKING_H
#define PP_ANALYSIS_RANKING_H

#include "libutil/table.h"

struct op_ranked {
	uint64_t key;
	uint64_t weight;
};

struct op_ranking {
	OP_TABLE(struct op_ranked) table;
};

static inline void op_ranking_add(struct op_ranking *ranking, uint64_t key, uint64_t weight)
{
	op_table_get(&ranking->table, &key)->weight += weight;
}

/* Puts the heaviest first. Nothing can be added after that. */
void op_ranking_sort(struct op_ranking *ranking);

/* Sorts it, and returns the heaviest. That is all zeros if there is none. */
struct op_ranked op_ranking_heaviest(struct op_ranking *ranking);

void op_ranking_deinit(struct op_ranking *ranking);
#define auto_ranking op_auto(op_ranking_deinit)

#endif
