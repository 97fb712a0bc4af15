/* The two sides of a comparison, and how their weights are made comparable. */
#ifndef PP_MODEL_COMPARISON_H
#define PP_MODEL_COMPARISON_H

#include "pp/model/profile.h"

/* Where a side's amount is among those of a row. */
static inline size_t op_side_column(const struct op_profile *profile, enum op_side side,
				    size_t column)
{
	return side == OP_OLD ? profile->columns.count + column : column;
}

static inline enum op_side op_origin_side(const struct op_origin *origin)
{
	return origin->key.flags & OP_ORIGIN_IN_BASELINE ? OP_OLD : OP_NEW;
}

const struct op_provenance *op_side_provenance(const struct op_profile *profile, enum op_side side);
const struct op_profile_event *op_side_event(const struct op_profile *profile, enum op_side side,
					     size_t column);

/* The lengths of its runs, added up. */
uint64_t op_side_length(const struct op_profile *profile, enum op_side side);

bool op_side_has_failed(const struct op_profile *profile, enum op_side side);

/* Fills in the baseline's basis and runs. Its provenance must be there already. */
void op_choose_basis(struct op_profile *profile, enum op_basis wanted);

/*
 * The factor that makes a side's weights comparable with the other's. It gives either the mean for
 * one run, or the weight scaled to the length of the new side.
 */
double op_side_scale(const struct op_profile *profile, enum op_side side);

/* The same for an export: with shares, the old side is scaled to the total of the new. */
double op_compared_scale(const struct op_profile *profile, enum op_comparison by, enum op_side side,
			 size_t column);

/* Returns NULL if the two sides' weights are in the same unit, and else a constant text. */
const char *op_why_no_times(const struct op_profile *profile, size_t column);

/* Each returns a line of text, which the caller frees. */
char *op_describe_side(const struct op_profile *profile, enum op_side side);
char *op_describe_scaling(const struct op_profile *profile);

#endif
