#include "pp/annotate/annotate.h"

#include "libutil/progress.h"
#include "pp/annotate/assembly.h"
#include "pp/annotate/source.h"
#include "pp/load/load.h"
#include "pp/model/scripts.h"

/* A sample that is in the profile for its own line and for its script's counts once in a total. */
static void count_samples_once(struct op_profile *profile)
{
	auto_free struct op_amount *of_scripts =
		op_alloc(profile->columns.count, sizeof(*of_scripts));
	size_t kept = 0;

	op_each (sample, &profile->samples) {
		const struct op_image *image = &op_sample_image(profile, sample)->image;
		enum op_script_role role = op_script_role(image);

		if (role == OP_IN_INTERPRETER || role == OP_IN_VM)
			op_amount_add(&of_scripts[op_sample_origin(profile, sample)->column],
				      sample->amount);
		if (image->kind != OP_IMAGE_LABEL || strcmp(image->path, OP_VM_CODE_NAME) != 0)
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.count = kept;
	for (size_t i = 0; i < profile->columns.count; i++) {
		struct op_amount *total = &profile->columns.items[i].total;

		/* A symbol filter may have left more of the scripts than of the native code. */
		total->count = OP_MAX(total->count - of_scripts[i].count, of_scripts[i].count);
		total->weight = OP_MAX(total->weight - of_scripts[i].weight, of_scripts[i].weight);
	}
}

int op_annotate(const struct op_annotate_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	auto_bodies struct op_bodies bodies = { 0 };

	op_progress_begin();

	int result = op_profile_load(&profile, &request->query, err);

	op_progress_end();
	op_print_warnings(&profile.provenance, false);
	if (result < 0)
		return -1;
	if (request->query.frames == OP_FRAMES_BOTH)
		count_samples_once(&profile);
	op_bodies_build(&bodies, &profile);

	struct op_annotator annotator = {
		.request = request,
		.profile = &profile,
		.bodies = &bodies,
		.sources = { .profile = &profile,
			     .query = &request->query,
			     .search = &request->search },
		.out = stdout,
		.is_terminal = !request->output_dir && isatty(STDOUT_FILENO),
	};

	annotator.is_coloured = annotator.is_terminal && !*(getenv("NO_COLOR") ?: "") &&
				strcmp(getenv("TERM") ?: "", "dumb") != 0;
	result = request->assembly ? op_annotate_assembly(&annotator, err) :
				     op_annotate_source(&annotator, err);
	op_annotator_finish(&annotator);
	op_source_files_deinit(&annotator.sources);
	return result < 0 ? -1 : op_finish_output(stdout, err);
}
