#include "pp/report/report.h"

#include <sys/stat.h>

#include "libutil/log.h"
#include "libutil/progress.h"
#include "pp/analysis/call_tree.h"
#include "pp/analysis/unnamed.h"
#include "pp/load/load.h"
#include "pp/model/comparison.h"
#include "pp/report/missing_names.h"
#include "pp/report/regression.h"
#include "pp/report/remarks.h"

/* An incomplete file could pass for a whole report. Devices, pipes and links are left alone. */
static void remove_incomplete(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		unlink(path);
}

static int write_to_file(const struct op_report_request *request, const struct op_profile *profile,
			 struct op_error *err)
{
	FILE *out = fopen(request->output_path, "we");

	if (!out)
		return op_fail_os(err, errno, "cannot write %s", request->output_path);
	op_progress("writing %s", request->output_path);

	int result = op_view_write(request->view, profile, &request->options, out, err);

	result = op_close_output(out, result, err);
	if (result < 0)
		remove_incomplete(request->output_path);
	return result;
}

static int write_to_stdout(const struct op_report_request *request,
			   const struct op_profile *profile, struct op_error *err)
{
	/* The program that reads a pipe may write to the terminal that shows our progress. */
	op_progress_end();
	return op_view_write(request->view, profile, &request->options, stdout, err);
}

static bool has_stacks_on(const struct op_profile *profile, enum op_side side)
{
	op_each (sample, &profile->samples) {
		if (sample->key.stack != OP_NO_STACK &&
		    op_origin_side(op_sample_origin(profile, sample)) == side)
			return true;
	}
	return false;
}

/* If times cannot be compared and the user did not ask for them, this falls back on shares. */
static int check_comparison(struct op_report_request *request, const struct op_profile *profile,
			    struct op_error *err)
{
	struct op_view_options *options = &request->options;
	unsigned traits = request->view->traits;

	if (request->query.follows_calls && !(traits & OP_SHOWS_TIMELINE) &&
	    has_stacks_on(profile, OP_OLD) != has_stacks_on(profile, OP_NEW))
		return op_fail(err, "only one side has call stacks; compare with -l, or record "
				    "both with -g");
	for (size_t i = 0; options->compare == OP_COMPARE_TIMES && i < profile->columns.count;
	     i++) {
		const char *problem = op_why_no_times(profile, i);

		if (problem && request->is_compare_given)
			return op_fail(err, "times cannot be compared: %s", problem);
		if (problem) {
			op_log("this compares shares, and not times: %s", problem);
			options->compare = OP_COMPARE_SHARES;
		}
	}
	if (options->compare == OP_COMPARE_TIMES && profile->columns.count > 1 &&
	    (request->has_limit || !(traits & OP_SHOWS_STACKS)))
		return op_fail(err, "times are compared for one event; choose it with event:NAME");
	return request->has_limit ? op_check_fit_for_limit(profile, request->limit, err) : 0;
}

static int load_and_write(struct op_report_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	const struct op_view_options *options = &request->options;
	int loaded = op_profile_load(&profile, &request->query, err);

	op_print_warnings(&profile.provenance, options->stats);
	if (loaded < 0 ||
	    (op_profile_is_comparison(&profile) && check_comparison(request, &profile, err) < 0) ||
	    op_view_check(request->view, &profile, options, err) < 0)
		return -1;
	if (!options->stats)
		op_remark_on_omissions(&profile, request);

	size_t folded = request->folds_unnamed ?
				op_fold_unnamed_functions(&profile, op_wanted_parts(options)) :
				0;

	if ((request->output_path ? write_to_file : write_to_stdout)(request, &profile, err) < 0)
		return -1;
	if (op_profile_is_comparison(&profile) && options->compare == OP_COMPARE_SHARES) {
		if (request->view->traits & OP_IS_TEXT)
			op_remark_on_noise(&profile, options);
		op_remark_on_totals(&profile);
	}
	if (folded)
		op_log("%zu unnamed functions below %d%% are folded into IMAGE+0x*; --no-fold "
		       "lists them",
		       folded, OP_UNFOLDED_PERCENT);
	if ((request->view->traits & OP_IS_TEXT) && !options->no_header && !options->stats)
		op_remark_on_scripts(&profile, &request->query);
	if (options->symbols || options->stats || (options->summary && !options->is_brief))
		op_remark_on_missing_names(&profile, &request->query, options->stats);
	if (!request->has_limit)
		return 0;
	op_drop_unwanted_stacks(&profile);
	return op_has_regressed(&profile, options, request->limit) ? OP_REPORT_FOUND_REGRESSION : 0;
}

int op_report(struct op_report_request *request, struct op_error *err)
{
	op_progress_begin();

	int result = load_and_write(request, err);

	op_progress_end();
	return result;
}
