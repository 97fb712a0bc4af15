#include "pp/model/profile.h"

#include "libop/session/read/diagnosis.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/load/baseline.h"
#include "pp/load/idle.h"
#include "pp/load/symbol_filter.h"
#include "pp/load/why_empty.h"
#include "pp/model/columns.h"
#include "pp/names/resolve.h"
#include "pp/source/fleet/fleet.h"
#include "pp/source/segments/select.h"

uint32_t op_intern_event(struct op_profile *profile, const struct op_query *query,
			 const struct op_event *event)
{
	bool is_selected = op_spec_allows_event(&query->spec, event);

	op_each (known, &profile->events) {
		struct op_event other = *event;

		if (query->merge & OP_MERGE_UNIT_MASK) {
			other.unit_mask = known->event.unit_mask;
			other.mask_name = known->event.mask_name;
			other.config = known->event.config;
		}
		if (known->is_selected == is_selected &&
		    op_event_compare(&known->event, &other) == 0)
			return (uint32_t)(known - profile->events.items);
	}

	struct op_profile_event *added = op_vector_add(&profile->events);

	added->event = op_event_copy(event);
	added->is_selected = is_selected;
	return (uint32_t)profile->events.count - 1;
}

struct op_digest op_image_key(const struct op_image *image)
{
	auto_buffer struct op_buffer identity = { 0 };

	op_buffer_put_varint(&identity, image->kind);
	op_buffer_append(&identity, &image->id, sizeof(image->id));
	op_buffer_put_string(&identity, image->path);
	return op_digest_bytes(identity.items, identity.count);
}

void op_profile_warn(struct op_profile *profile, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	if (!op_words_contain(&profile->warnings, text))
		op_words_add(&profile->warnings, text);
}

void op_profile_print_warnings(const struct op_profile *profile, bool all)
{
	enum { WARNINGS_SHOWN = 12 };
	size_t count = profile->warnings.count;
	size_t shown = all ? count : OP_MIN(count, (size_t)WARNINGS_SHOWN);

	for (size_t i = 0; i < shown; i++)
		op_log("warning: %s", profile->warnings.items[i]);
	if (shown < count)
		op_log("%zu more %s; opreport --stats shows them all", count - shown,
		       op_plural(count - shown, "warning", "warnings"));
}

void op_warn_about_run(struct op_profile *profile, const struct op_open_session *session,
		       const struct op_run *run)
{
	bool is_last = run == &session->manifest.runs.items[session->manifest.runs.count - 1];

	if (!run->end_ns && !(is_last && session->is_recording))
		op_profile_warn(
			profile,
			"the recording begun at %s was cut off; all that came after its last "
			"window is missing",
			op_show_date(run->start_ns).text);
	op_each (notice, &run->notices) {
		if (notice->level != OP_NOTE)
			op_profile_warn(profile, "%s", notice->text);
	}
}

static void warn_about_runs(struct op_profile *profile, const struct op_open_session *session,
			    const struct op_spec *spec)
{
	const struct op_manifest *manifest = &session->manifest;

	op_each (run, &manifest->runs) {
		if (op_run_is_in_range(manifest, run, spec))
			op_warn_about_run(profile, session, run);
	}
	if (spec->since_ns && spec->since_ns < manifest->dropped_until_ns)
		op_profile_warn(
			profile,
			"what was recorded before %s has been dropped, for --keep or --max-size",
			op_show_date(manifest->dropped_until_ns).text);
}

/* If the daemon merges what is half read, all is read again, so that none counts twice. */
static int select_samples(struct op_profile *profile, const struct op_query *query,
			  struct op_error *err)
{
	enum { ATTEMPTS = 100 };

	for (int attempt = 1;; attempt++) {
		if (op_sessions_open(&profile->sessions, query, err) < 0)
			return -1;
		if (op_select_samples(profile, query, err) == 0)
			return 0;
		if (err->kind != OP_ERROR_CHANGED || attempt == ATTEMPTS)
			return -1;
		op_profile_deinit(profile);
		*profile = (struct op_profile){ 0 };
	}
}

/* A range in which no window starts gets the window that it lies in. */
static int select_range(struct op_profile *profile, const struct op_query *query,
			struct op_error *err)
{
	struct op_query widened = *query;

	if (select_samples(profile, query, err) < 0)
		return -1;
	if (profile->end_ns > profile->start_ns || profile->samples.count ||
	    !profile->begins_within_window)
		return 0;
	op_profile_deinit(profile);
	*profile = (struct op_profile){ 0 };
	widened.spec.takes_enclosing_window = true;
	if (select_samples(profile, &widened, err) < 0)
		return -1;
	profile->has_enclosing_window = true;
	op_profile_warn(profile,
			"no stored window starts in that range, so this is the whole window around "
			"it: %s from %s",
			op_show_time(profile->end_ns - profile->start_ns).text,
			op_show_date(profile->start_ns).text);
	return 0;
}

static int read_samples(struct op_profile *profile, const struct op_query *query,
			struct op_error *err)
{
	if ((query->fleet_url ? op_fleet_load : select_range)(profile, query, err) < 0)
		return -1;
	profile->grouped_by = query->grouped_by;
	profile->spec = &query->spec;
	if (query->archive)
		profile->archive = op_string_pool_keep(&profile->strings, query->archive);
	op_each (session, &profile->sessions)
		warn_about_runs(profile, session, &query->spec);
	op_describe_losses(&profile->ledger, &profile->warnings);
	if (query->fleet_url)
		return 0;
	op_resolve_names(profile, query);
	op_remove_idle_samples(profile);
	return 0;
}

/* Only about the images that the filters have left. */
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

/* The filters come last, since a function may be in only one of the two. */
static int load_comparison(struct op_profile *profile, const struct op_query *query,
			   struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile old = { 0 };

	if (read_samples(&old, query->baseline, err) < 0 || make_columns(&old, query, err) < 0)
		return op_fail_within(err, "the old profile");
	if (read_samples(profile, query, err) < 0 || make_columns(profile, query, err) < 0)
		return op_fail_within(err, "the new profile");
	op_each (warning, &old.warnings) {
		if (!op_words_contain(&profile->warnings, *warning))
			op_profile_warn(profile, "in the old profile: %s", *warning);
	}
	if (op_add_baseline(profile, &old, err) < 0 || op_filter_symbols(profile, query, err) < 0)
		return -1;
	warn_about_lines(profile, query);
	op_add_up_columns(profile);
	return profile->samples.count ? 0 : op_explain_empty_profile(profile, err);
}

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

	/* They would call files missing that only could not be read. */
	op_words_deinit(&profile->warnings);
	return -1;
}

void op_profile_deinit(struct op_profile *profile)
{
	op_sessions_deinit(&profile->sessions);
	op_string_pool_deinit(&profile->strings);
	op_each (event, &profile->events)
		op_event_deinit(&event->event);
	op_vector_deinit(&profile->events);
	op_each (image, &profile->images) {
		if (image->jit)
			op_jit_code_deinit(image->jit);
		free(image->jit);
	}
	op_table_deinit(&profile->images);
	op_table_deinit(&profile->symbols);
	op_table_deinit(&profile->locations);
	op_vector_deinit(&profile->inlined);
	op_table_deinit(&profile->stacks);
	op_table_deinit(&profile->origins);
	op_table_deinit(&profile->slices);
	op_vector_deinit(&profile->samples);
	op_vector_deinit(&profile->arcs);
	op_vector_deinit(&profile->columns);
	op_vector_deinit(&profile->baseline);
	op_words_deinit(&profile->warnings);
	op_string_pool_deinit(&profile->recorded_applications);
}

const char *op_sample_application(const struct op_profile *profile,
				  const struct op_profile_sample *sample)
{
	uint32_t application = op_sample_origin(profile, sample)->key.application;

	if (application == OP_NO_APPLICATION)
		return op_sample_image(profile, sample)->label;
	return op_string_pool_text(&profile->strings, application);
}
