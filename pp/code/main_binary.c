#include "pp/code/main_binary.h"

enum { EXAMPLES = 3 };

struct candidate {
	uint32_t image;
	bool is_program;
	uint64_t samples;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return OP_COMPARE(b->is_program, a->is_program) ?: OP_COMPARE(b->samples, a->samples);
}

static int ask_for_choice(const struct op_profile *profile, const struct candidate *candidates,
			  struct op_error *err)
{
	auto_words struct op_words choices = { 0 };

	for (size_t i = 0; i < OP_MIN(profile->images.count, EXAMPLES) && candidates[i].samples;
	     i++)
		op_vector_push(&choices,
			       op_format("lib-image:%s",
					 profile->images.items[candidates[i].image].label));

	auto_free char *list = op_words_join(&choices, " or ");

	return op_fail(err, "this format is for one binary; choose it, as with %s", list);
}

int op_find_main_binary(const struct op_profile *profile, uint32_t *image, struct op_error *err)
{
	size_t count = OP_MAX(profile->images.count, 2);
	auto_free struct candidate *candidates = op_alloc(count, sizeof(*candidates));

	op_each (sample, &profile->samples) {
		const struct op_image *sampled = &op_sample_image(profile, sample)->image;
		uint32_t index = op_sample_location(profile, sample)->key.image;
		uint32_t program = op_sample_origin(profile, sample)->key.program;

		if (sampled->kind != OP_IMAGE_FILE)
			continue;
		candidates[index].image = index;
		candidates[index].samples += sample->amount.count;
		candidates[index].is_program |=
			strcmp(op_string_pool_text(&profile->strings, program), sampled->path) == 0;
	}
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	if (!candidates[0].samples)
		return op_fail(err, "this format is for a program or a library, and none of these "
				    "samples are in one");
	if (candidates[1].samples && candidates[0].is_program == candidates[1].is_program)
		return ask_for_choice(profile, candidates, err);
	*image = candidates[0].image;
	return 0;
}
