#include "pp/view/filters.h"

#include "pp/analysis/call_tree.h"
#include "pp/analysis/threshold.h"
#include "pp/model/columns.h"

bool op_row_is_wanted(const struct op_profile *profile, const struct op_view_options *options,
		      const struct op_row *row)
{
	const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];

	if (!symbol->is_included || symbol->is_excluded)
		return false;
	if (options->compare == OP_COMPARE_TIMES)
		return op_either_side_reaches(profile, options->threshold, row->amounts);
	if (op_profile_is_comparison(profile))
		return op_any_change_reaches(profile, options->threshold, row->amounts);
	return op_any_column_reaches(profile, options->threshold, row->amounts, NULL);
}

bool *op_wanted_samples(const struct op_profile *profile, const struct op_view_options *options)
{
	auto_call_tree struct op_call_tree tree = { 0 };
	bool *is_wanted = op_alloc(profile->samples.count, sizeof(*is_wanted));

	op_call_tree_build(&tree, profile);
	for (size_t i = 0; i < profile->samples.count; i++)
		is_wanted[i] = op_call_is_wanted(&tree.calls.items[tree.leaves[i]]) &&
			       op_either_side_reaches(profile, options->threshold,
						      &tree.self[tree.leaves[i] * tree.columns]);
	return is_wanted;
}
