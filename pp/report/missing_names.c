#include "pp/report/missing_names.h"

#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/model/scripts.h"
#include "pp/packages/advice.h"

enum { HOT_PERCENT = 5, MOST_REMARKS = 3 };

struct unnamed_share {
	const struct op_profile_image *image;
	double percent; /* in the column where it is highest */
};

struct unnamed_shares {
	OP_VECTOR_FIELDS(struct unnamed_share);
};

static int compare_shares(const void *left, const void *right)
{
	const struct unnamed_share *a = left;
	const struct unnamed_share *b = right;

	return OP_COMPARE(b->percent, a->percent) ?: OP_COMPARE(a->image, b->image);
}

/* A profile without columns is taken as one. The old side of a comparison does not count. */
static void find_hot_images(const struct op_profile *profile, const struct op_query *query,
			    struct unnamed_shares *shares)
{
	size_t columns = profile->columns.count ?: 1;
	uint64_t whole = 0;
	auto_free uint64_t *weights = op_alloc(profile->images.count, columns * sizeof(*weights));

	op_each (sample, &profile->samples) {
		const struct op_symbol_key *symbol = &op_sample_symbol(profile, sample)->key;
		uint32_t column =
			profile->columns.count ? op_sample_origin(profile, sample)->column : 0;

		whole += sample->amount.weight;

		/* The summary shows such a sample under the script's function, which has a name. */
		if (query->prefers_scripts &&
		    op_innermost_script(profile, sample) != OP_NO_LOCATION)
			continue;
		if (symbol->kind != OP_SYMBOL_NAMED && column < columns)
			weights[symbol->image * columns + column] += sample->amount.weight;
	}
	for (size_t image = 0; image < profile->images.count; image++) {
		struct unnamed_share share = { .image = &profile->images.items[image] };

		for (size_t column = 0; column < columns; column++) {
			uint64_t total = profile->columns.count ?
						 profile->columns.items[column].total.weight :
						 whole;
			double percent = op_percent(weights[image * columns + column], total);

			share.percent = OP_MAX(share.percent, percent);
		}
		if (share.image->lacks_debug_file && share.percent >= HOT_PERCENT)
			op_vector_push(shares, share);
	}
	op_vector_sort(shares, compare_shares);
}

void op_remark_on_missing_names(const struct op_profile *profile, const struct op_query *query,
				bool is_thorough)
{
	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };
	auto_vector struct unnamed_shares shares = { 0 };

	find_hot_images(profile, query, &shares);
	shares.count = OP_MIN(shares.count, (size_t)MOST_REMARKS);
	op_each (share, &shares) {
		auto_free char *advice =
			op_debug_file_advice(&finder, &share->image->image, is_thorough);

		op_log("%s%.0f%% is in unnamed code of %s; for names, %s",
		       profile->columns.count > 1 ? "up to " : "", share->percent,
		       share->image->label, advice);
	}
}
