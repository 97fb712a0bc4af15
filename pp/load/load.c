#include "pp/load/load.h"

#include "libop/session/read/diagnosis.h"
#include "libutil/io_fault.h"
#include "pp/load/baseline.h"
#include "pp/load/frames.h"
#include "pp/load/idle.h"
#include "pp/load/sources.h"
#include "pp/load/symbol_filter.h"
#include "pp/load/thread_groups.h"
#include "pp/load/why_empty.h"
#include "pp/model/build.h"
#include "pp/model/columns.h"
#include "pp/model/comparison.h"
#include "pp/names/resolve.h"
#include "pp/source/segments/select.h"

static int read_samples(struct op_profile *profile, const struct op_query *query,
			struct op_error *err)
{
	const struct op_profile_source *source = op_profile_source_for(query);
	struct op_provenance *provenance = &profile->provenance;

	if (source->read(profile, query, err) < 0)
		return -1;
	profile->grouped_by = query->grouped_by;
	provenance->spec = &query->spec;
	provenance->archive = query->archive;
	op_describe_losses(&provenance->ledger, &provenance->warnings);
	if (!source->has_only_names) {
		op_resolve_names(profile, query);
		op_remove_idle_samples(profile);
	}
	op_choose_frames(profile, query);
	if (query->wants_threads)
		op_name_thread_pools(profile);
	if (op_group_by_task(profile, err) < 0)
		return -1;
	if (query->folds_idle_threads)
		op_fold_idle_threads(profile);
	return 0;
}

/* This warns only about the images that still matter after the symbol filters. */
static void warn_about_lines(struct op_profile *profile, const struct op_query *query)
{
	auto_free bool *is_sampled = op_alloc(profile->images.count, sizeof(*is_sampled));

	op_each (sample, &profile->samples)
		is_sampled[op_sample_location(profile, sample)->key.image] = true;
	for (size_t i = 0; i < profile->images.count && !query->can_do_without_lines; i++) {
		const struct op_profile_image *image = &profile->images.items[i];

		if (image->why_no_lines && (is_sampled[i] || query->follows_calls))
			op_profile_warn(profile, "no debug information for %s; %s", image->label,
					image->why_no_lines);
	}
}

static int make_columns(struct op_profile *profile, const struct op_query *query,
			struct op_error *err)
{
	if (query->column_rule == OP_NO_COLUMNS)
		return 0;
	if (!profile->samples.count)
		return op_explain_empty_profile(profile, err);
	return op_assign_columns(profile, query->column_rule, err);
}

static void warn_about_silence(struct op_profile *profile, enum op_side side)
{
	enum { NOTABLE_PERCENT = 5 };
	uint64_t silent_ns[2] = { 0 };

	op_each (run, &op_side_provenance(profile, side)->runs)
		silent_ns[run->counts_silence] += run->silent_ns;
	for (int is_counted = 0; is_counted <= 1; is_counted++) {
		if (op_percent(silent_ns[is_counted], op_side_length(profile, side)) >
		    NOTABLE_PERCENT)
			op_profile_warn(
				profile, "the %s side has no samples for %s, %s",
				side == OP_OLD ? "old" : "new",
				op_show_time(silent_ns[is_counted]).text,
				is_counted ?
					"which counts in its length as idle time" :
					"which is taken for a pause and left out of its length");
	}
}

static void warn_about_times(struct op_profile *profile)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		const struct op_event *before = &op_side_event(profile, OP_OLD, i)->event;
		const struct op_event *now = &op_side_event(profile, OP_NEW, i)->event;

		if (before->kernel != now->kernel || before->user != now->user)
			op_profile_warn(profile,
					"only one side has samples of both user and kernel "
					"code, so their totals are not alike");
	}
	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		if (profile->baseline.basis == OP_PER_TIME)
			warn_about_silence(profile, side);
		if (op_side_has_failed(profile, side))
			op_profile_warn(profile,
					"a command on the %s side has failed, and may not have "
					"done all its work",
					side == OP_OLD ? "old" : "new");
	}
	if (profile->baseline.is_basis_a_guess)
		op_profile_warn(
			profile,
			"only a part of a command was sampled. If that part was chosen by time, "
			"as with --duration, give --per=time; otherwise --per=run");
}

/* The symbol filters come last, since they may name a function that only one side has. */
static int load_comparison(struct op_profile *profile, const struct op_query *query,
			   struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile old = { 0 };

	if (read_samples(&old, query->baseline, err) < 0 || make_columns(&old, query, err) < 0)
		return op_fail_within(err, "the old profile");
	if (read_samples(profile, query, err) < 0 || make_columns(profile, query, err) < 0)
		return op_fail_within(err, "the new profile");
	op_each (warning, &old.provenance.warnings) {
		if (!op_words_contain(&profile->provenance.warnings, *warning))
			op_profile_warn(profile, "in the old profile: %s", *warning);
	}
	if (op_add_baseline(profile, &old, query, err) < 0 ||
	    op_filter_symbols(profile, query, err) < 0)
		return -1;
	warn_about_lines(profile, query);
	if (query->wants_runs)
		warn_about_times(profile);
	op_add_up_columns(profile);
	return profile->samples.count ? 0 : op_explain_empty_profile(profile, err);
}

/* Reads the samples, names their locations, applies the filters and sorts them into columns. */
static int load_single(struct op_profile *profile, const struct op_query *query,
		       struct op_error *err)
{
	if (read_samples(profile, query, err) < 0 || op_filter_symbols(profile, query, err) < 0)
		return -1;
	warn_about_lines(profile, query);
	return make_columns(profile, query, err);
}

int op_profile_load(struct op_profile *profile, const struct op_query *query, struct op_error *err)
{
	int result = (query->baseline ? load_comparison : load_single)(profile, query, err);

	if (op_check_io_faults(err) == 0)
		return result;

	/*
	 * After an I/O fault, the warnings would report files as missing that merely could not be
	 * read.
	 */
	op_words_deinit(&profile->provenance.warnings);
	return -1;
}

int op_profile_load_window(struct op_profile *profile, const struct op_query *query,
			   const struct op_open_session *session, struct op_segment *segment,
			   size_t window, struct op_error *err)
{
	const struct op_window_info *info = &segment->windows.items[window];
	struct op_provenance *provenance = &profile->provenance;

	if (op_select_windows(profile, query, session, segment, window, 1, err) < 0)
		return -1;
	provenance->spec = &query->spec;
	provenance->start_ns = info->start_ns;
	provenance->end_ns = info->end_ns;
	if (provenance->unreadable || segment->damaged_blocks)
		op_profile_warn(profile, "%s is damaged", session->path);
	op_describe_losses(&info->ledger, &provenance->warnings);
	op_resolve_names(profile, query);
	op_remove_idle_samples(profile);
	op_choose_frames(profile, query);
	return profile->samples.count ? op_assign_columns(profile, OP_COLUMNS_BY_EVENT, err) : 0;
}
