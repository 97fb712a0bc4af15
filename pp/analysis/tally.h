/* Adds up weights by any key, to find the heaviest. All zeros is an empty tally. */
#ifndef PP_ANALYSIS_TALLY_H
#define PP_ANALYSIS_TALLY_H

#include "libutil/table.h"

struct op_tallied {
	uint64_t key;
	uint64_t weight;
};

struct op_tally {
	OP_TABLE(struct op_tallied) table;
};

static inline void op_tally_add(struct op_tally *tally, uint64_t key, uint64_t weight)
{
	op_table_get(&tally->table, &key)->weight += weight;
}

/* Puts the heaviest first. Nothing can be added after that. */
void op_tally_sort(struct op_tally *tally);

/* Sorts it, and returns the heaviest. That is all zeros if there is none. */
struct op_tallied op_tally_heaviest(struct op_tally *tally);

void op_tally_deinit(struct op_tally *tally);
#define auto_tally op_auto(op_tally_deinit)

#endif
