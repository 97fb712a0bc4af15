/* An amount of samples. Shares, order and thresholds go by weight, and reports print the count. */
#ifndef PP_MODEL_AMOUNT_H
#define PP_MODEL_AMOUNT_H

#include <stddef.h>
#include <stdint.h>

#include "libutil/memory.h"

struct op_amount {
	uint64_t count;
	uint64_t weight; /* the sum of their periods, in the unit of the event */
};

static inline void op_amount_add(struct op_amount *total, struct op_amount part)
{
	total->count += part.count;
	total->weight += part.weight;
}

static inline void op_amounts_add(struct op_amount *totals, const struct op_amount *parts,
				  size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		op_amount_add(&totals[i], parts[i]);
}

/* For sorting: the heavier first, by the first column in which they differ. */
static inline int op_amounts_order(const struct op_amount *a, const struct op_amount *b,
				   size_t columns)
{
	for (size_t i = 0; i < columns; i++) {
		if (a[i].weight != b[i].weight)
			return OP_COMPARE(b[i].weight, a[i].weight);
	}
	return 0;
}

#endif
