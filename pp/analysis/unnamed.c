#include "pp/analysis/unnamed.h"

#include "libutil/path.h"
#include "pp/analysis/function_table.h"
#include "pp/analysis/threshold.h"
#include "pp/model/build.h"

enum { FEWEST_FOLDED = 10 };

/* No function starts at this address. */
#define FOLDED_IDENTITY UINT64_MAX

/* A function has a row in each application, and is small only if all of them are. */
static bool *find_small_unnamed(const struct op_profile *profile, unsigned parts)
{
	bool *is_small = op_alloc(profile->symbols.count, sizeof(*is_small));
	auto_function_table struct op_function_table functions = { 0 };

	op_function_table_build(&functions, profile, parts);
	op_each (row, &functions.rows) {
		const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];

		is_small[row->key.symbol] =
			symbol->key.kind == OP_SYMBOL_STRIPPED && !symbol->is_excluded;
	}
	op_each (row, &functions.rows) {
		if (op_any_column_reaches(profile, OP_UNFOLDED_PERCENT, row->amounts, NULL))
			is_small[row->key.symbol] = false;
	}
	return is_small;
}

/* Its name is also a glob with which -i selects the image's unnamed functions. */
static uint32_t intern_folded_symbol(struct op_profile *profile, uint32_t image)
{
	const struct op_symbol_key key = { FOLDED_IDENTITY, image, OP_SYMBOL_STRIPPED };
	uint32_t index = op_intern_symbol(profile, &key);
	auto_free char *name =
		op_format("%s+0x*", op_base_name(profile->images.items[image].image.path));

	op_name_symbol(profile, &profile->symbols.items[index], name, OP_NAMES_MANGLED);
	return index;
}

static bool has_many_unnamed(const struct op_profile *profile)
{
	size_t count = 0;

	op_each (symbol, &profile->symbols)
		count += symbol->key.kind == OP_SYMBOL_STRIPPED;
	return count >= FEWEST_FOLDED;
}

size_t op_fold_unnamed_functions(struct op_profile *profile, unsigned parts)
{
	if (!has_many_unnamed(profile))
		return 0;

	auto_free bool *is_small = find_small_unnamed(profile, parts);
	auto_free size_t *small_in_image = op_alloc(profile->images.count, sizeof(*small_in_image));
	size_t symbol_count = profile->symbols.count;
	size_t folded_count = 0;

	for (size_t i = 0; i < symbol_count; i++)
		small_in_image[profile->symbols.items[i].key.image] += is_small[i];
	for (size_t i = 0; i < symbol_count; i++) {
		uint32_t image = profile->symbols.items[i].key.image;

		if (!is_small[i] || small_in_image[image] < FEWEST_FOLDED)
			continue;

		uint32_t folded = intern_folded_symbol(profile, image);

		profile->symbols.items[i].counts_as = folded;
		folded_count++;
	}
	return folded_count;
}
