#include "pp/annotate/annotate.h"

#include "libutil/log.h"
#include "libutil/pager.h"
#include "libutil/progress.h"
#include "libutil/terminal.h"
#include "pp/analysis/call_tree.h"
#include "pp/annotate/assembly.h"
#include "pp/annotate/own_source.h"
#include "pp/annotate/source.h"
#include "pp/load/load.h"
#include "pp/model/scripts.h"

/*
 * A script's sample is in the profile twice: for its native line and its script line. Count it
 * once.
 */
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

/* The user's own lines need the stacks, and the calls that were inlined. */
static struct op_query query_for_own_code(const struct op_query *usual)
{
	struct op_query query = *usual;

	query.column_rule = OP_COLUMNS_BY_EVENT;
	query.wants_stacks = query.wants_inlined = query.can_do_without_lines = true;
	query.follows_calls = query.folds_idle_threads = query.prefers_scripts = true;
	if (!query.are_frames_given)
		query.frames = OP_FRAMES_MIXED;
	if (!query.is_name_style_given)
		query.name_style = OP_NAMES_BRIEF;
	return query;
}

static int load(struct op_profile *profile, const struct op_query *query, struct op_error *err)
{
	op_progress_begin();

	int result = op_profile_load(profile, query, err);

	op_progress_end();
	if (result < 0)
		op_print_warnings(&profile->provenance, false);
	return result;
}

/* From here on, stdout may be the pager's. */
static struct op_annotator begin_output(const struct op_annotate_request *request,
					const struct op_profile *profile, struct op_pager *pager)
{
	struct op_annotator annotator = {
		.request = request,
		.profile = profile,
		.sources = { .profile = profile,
			     .query = &request->query,
			     .search = &request->search },
		.out = stdout,
		.is_terminal = !request->output_dir && isatty(STDOUT_FILENO),
		.width = op_terminal_width(stdout),
	};

	annotator.is_coloured =
		request->colour == OP_ALWAYS || (request->colour == OP_ON_A_TERMINAL &&
						 annotator.is_terminal && op_terminal_has_colour());
	if (annotator.is_terminal && !request->no_pager)
		op_pager_begin(pager);
	op_print_warnings(&profile->provenance, false);
	return annotator;
}

static int end_output(struct op_annotator *annotator, int result, struct op_error *err)
{
	op_annotator_finish(annotator);
	op_source_files_deinit(&annotator->sources);
	return result < 0 ? -1 : op_finish_output(stdout, err);
}

/* Returns 1 if it has listed the user's own code, and 0 if hardly any samples are there. */
static int list_own_code(const struct op_annotate_request *request, struct op_error *err)
{
	const struct op_query query = query_for_own_code(&request->query);
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	op_auto(op_pager_end) struct op_pager pager = { 0 };

	if (load(&profile, &query, err) < 0)
		return -1;
	if (query.include_symbols.count || query.exclude_symbols.count)
		op_drop_unwanted_stacks(&profile);
	if (!op_has_own_source(&profile))
		return 0;

	struct op_annotator annotator = begin_output(request, &profile, &pager);

	op_annotate_own_source(&annotator);
	return end_output(&annotator, 0, err) < 0 ? -1 : 1;
}

static int list_all_code(const struct op_annotate_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	op_auto(op_pager_end) struct op_pager pager = { 0 };
	auto_bodies struct op_bodies bodies = { 0 };

	if (load(&profile, &request->query, err) < 0)
		return -1;
	if (request->query.frames == OP_FRAMES_BOTH)
		count_samples_once(&profile);
	op_bodies_build(&bodies, &profile);

	struct op_annotator annotator = begin_output(request, &profile, &pager);

	annotator.bodies = &bodies;
	return end_output(
		&annotator,
		(request->assembly ? op_annotate_assembly : op_annotate_source)(&annotator, err),
		err);
}

int op_annotate(const struct op_annotate_request *request, struct op_error *err)
{
	bool wants_own_code = request->own_code == OP_ALWAYS ||
			      (request->own_code == OP_ON_A_TERMINAL && isatty(STDOUT_FILENO));
	int listed = wants_own_code ? list_own_code(request, err) : 0;

	if (listed)
		return listed < 0 ? -1 : 0;
	if (request->own_code == OP_ALWAYS)
		op_log("hardly any sample is on a line of your own code, so this lists all files");
	return list_all_code(request, err);
}
