#include "pp/top/top.h"

#include "libutil/io_fault.h"
#include "pp/load/load.h"
#include "pp/model/columns.h"
#include "pp/model/labels.h"
#include "pp/top/help.h"

volatile sig_atomic_t op_top_is_ending;

enum states { RUNNING, NOT_RUNNING, ALL_STATES, AS_CHOSEN };

/* A view loads no more than it shows, since it does so for every window. */
static const struct {
	const char *title;
	void (*list)(struct op_top_table *table, const struct op_top_input *input);
	enum states states;
	bool needs_stacks;
	bool needs_lines;
} views[] = {
	[OP_TOP_FUNCTIONS] = { "Functions", op_list_functions, RUNNING, false, false },
	[OP_TOP_TOTALS] = { "Functions with their callees", op_list_totals, RUNNING, true, false },
	[OP_TOP_PROCESSES] = { "Processes", op_list_processes, ALL_STATES, false, false },
	[OP_TOP_THREADS] = { "Threads", op_list_threads, ALL_STATES, false, false },
	[OP_TOP_WAITS] = { "Waits", op_list_waits, NOT_RUNNING, true, false },
	[OP_TOP_CALLS] = { "Callers and callees", op_list_calls, AS_CHOSEN, true, false },
	[OP_TOP_SOURCE] = { "Source", op_list_source, AS_CHOSEN, true, true },
	[OP_TOP_MESSAGES] = { "Messages", NULL, ALL_STATES, false, false },
	[OP_TOP_HELP] = { "Keys", NULL, ALL_STATES, false, false },
};

static enum states states_at(const struct op_top_place *place)
{
	if (views[place->view].states != AS_CHOSEN)
		return views[place->view].states;
	return place->is_about_waits ? NOT_RUNNING : RUNNING;
}

static struct op_query query_for(const struct op_top *top)
{
	const struct op_top_place *place = op_top_here(top);
	struct op_query query = top->query;

	query.column_rule = OP_COLUMNS_BY_EVENT;
	query.merge =
		OP_MERGE_NONE | OP_MERGE_LIBRARIES | OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
	query.wants_threads = true;
	query.wants_stacks = views[place->view].needs_stacks;
	query.wants_lines = query.wants_inlined = views[place->view].needs_lines;
	query.can_do_without_lines = true;
	query.folds_idle_threads = states_at(place) == NOT_RUNNING && !place->task.kind;
	query.spec.until_ns = top->range.end_ns;
	query.spec.since_ns = top->range.end_ns - OP_MIN(top->range.span_ns, top->range.end_ns);
	return query;
}

static bool *find_chosen_origins(const struct op_profile *profile, const struct op_subject *task,
				 size_t column)
{
	bool *is_chosen = op_alloc(profile->origins.count, sizeof(*is_chosen));

	for (size_t i = 0; i < profile->origins.count; i++) {
		const struct op_origin *origin = &profile->origins.items[i];
		op_auto(op_subject_deinit) struct op_subject own = { 0 };

		if (task->kind)
			own = op_task_subject(profile, origin, task->kind);
		is_chosen[i] =
			origin->column == column && (!task->kind || op_subjects_match(&own, task));
	}
	return is_chosen;
}

static void keep_shown_samples(struct op_profile *profile, const struct op_top_place *place,
			       size_t column)
{
	auto_free bool *is_chosen = find_chosen_origins(profile, &place->task, column);
	enum states states = states_at(place);
	size_t kept = 0;

	op_each (sample, &profile->samples) {
		bool is_running = op_sample_activity(profile, sample).state == OP_THREAD_RUNNING;

		if (is_chosen[sample->key.origin] && !op_is_of_idle_thread(profile, sample) &&
		    (states == ALL_STATES || is_running == (states == RUNNING)))
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.count = kept;
	op_add_up_columns(profile);
}

static char *describe_samples(const struct op_profile *profile, size_t column)
{
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_profile_event *event =
		&profile->events.items[profile->columns.items[column].event];
	auto_free char *summary = op_event_summary(&event->event);
	auto_buffer struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%s of %s",
			 op_show_samples(profile->columns.items[column].total.count).text, summary);
	if (!event->event.kernel)
		op_buffer_printf(&text, ", user code only");
	if (op_missing_percent(provenance) > 0)
		op_buffer_printf(&text, "; %.1f%% LOST",
				 OP_MAX(op_missing_percent(provenance), 0.1));
	if (event->idle.count)
		op_buffer_printf(&text, "; idle is left out");
	return op_strdup(op_buffer_text(&text));
}

static void list_samples(struct op_top *top, struct op_profile *profile,
			 const struct op_query *query)
{
	const struct op_top_place *place = op_top_here(top);
	size_t column = (op_main_column(profile) + top->event) % profile->columns.count;
	op_auto(op_source_files_deinit) struct op_source_files sources = { .profile = profile,
									   .query = query,
									   .search = &top->search };
	const struct op_top_input input = {
		.profile = profile,
		.column = column,
		.length_ns = op_sampled_length(&profile->provenance) ?: top->range.span_ns,
		.shows_waits = states_at(place) == NOT_RUNNING,
		.function = &place->function,
		.sources = &sources,
	};

	keep_shown_samples(profile, place, column);
	top->facts = describe_samples(profile, column);
	if (input.shows_waits && !op_column_is_wall_time(profile, column))
		top->table.message =
			op_strdup("this recording has no waits; run \"sudo optop --wall\", "
				  "or start the daemon with --wall");
	else if (!profile->samples.count)
		top->table.message = op_strdup("there are no such samples in this time");
	else if (views[place->view].list)
		views[place->view].list(&top->table, &input);
}

/* start_ns and end_ns become the time that the windows really cover. */
static void load(struct op_top *top, uint64_t *start_ns, uint64_t *end_ns)
{
	const struct op_query query = query_for(top);
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	struct op_error err;

	*start_ns = query.spec.since_ns;
	*end_ns = query.spec.until_ns;
	if (!top->range.last_ns) {
		top->table.message =
			top->range.is_recording ?
				op_format("waiting for the first samples, which come every %s",
					  op_show_time(top->range.window_ns).text) :
				op_strdup("this recording has no samples");
		return;
	}

	/* A loss is recorded ever more rarely while the disk is full, but its warning stays. */
	if (op_profile_load(&profile, &query, &err) == 0)
		list_samples(top, &profile, &query);
	else if (query.spec.since_ns >= top->range.last_sampled_ns &&
		 op_ledger_is_empty(&profile.provenance.ledger))
		top->table.message = op_strdup(profile.provenance.warnings.count ?
						       "nothing is stored for this time" :
						       "nothing ran in this time");
	else
		top->table.message = op_strdup(err.message);
	if (profile.provenance.window_count) {
		*start_ns = profile.provenance.start_ns;
		*end_ns = profile.provenance.end_ns;
	}
	op_each (warning, &profile.provenance.warnings)
		op_words_add(&top->warnings, *warning);
}

static void list_messages(struct op_top *top)
{
	auto_words struct op_words lines = { 0 };

	op_each (warning, &top->warnings)
		op_vector_push(&lines, op_format("warning: %s", *warning));
	op_top_collector_messages(&top->collector, &lines);

	auto_free char *text = op_words_join(&lines, "\n");

	op_replace_string(&top->table.message, *text ? text : "there are no warnings");
}

static char *make_title(const struct op_top_place *place, uint64_t start_ns, uint64_t end_ns)
{
	const struct op_subject *task = &place->task;
	auto_buffer struct op_buffer text = { 0 };

	if (end_ns)
		op_buffer_printf(&text, "%s + %s  ", op_show_date(start_ns).text,
				 op_show_time(end_ns - start_ns).text);
	op_buffer_printf(&text, "%s", views[place->view].title);
	if (views[place->view].states == AS_CHOSEN)
		op_buffer_printf(&text, " of %s%s", place->function.name,
				 place->is_about_waits ? ", waiting" : "");
	if (task->kind)
		op_buffer_printf(&text, " in %s", task->name);
	if (task->id)
		op_buffer_printf(&text, " (%d)", task->id);
	return op_strdup(op_buffer_text(&text));
}

static void keep_matching_rows(struct op_top_table *table, const char *wanted)
{
	size_t kept = 0;

	op_each (row, &table->rows) {
		if (row->is_heading || strcasestr(row->text, wanted)) {
			table->rows.items[kept++] = *row;
			continue;
		}
		free(row->text);
		op_subject_deinit(&row->subject);
	}
	if (table->rows.count && !kept)
		op_replace_string(&table->message, "no row matches the search");
	table->rows.count = kept;
	table->first_choice = 0;
}

static void forget_screen(struct op_top *top)
{
	op_top_table_deinit(&top->table);
	free(op_take(&top->title));
	free(op_take(&top->facts));
	op_words_deinit(&top->warnings);
}

void op_top_refresh(struct op_top *top)
{
	const struct op_top_place *place = op_top_here(top);
	uint64_t start_ns;
	uint64_t end_ns;

	forget_screen(top);
	load(top, &start_ns, &end_ns);
	if (place->view == OP_TOP_MESSAGES)
		list_messages(top);
	if (place->view == OP_TOP_HELP)
		op_replace_string(&top->table.message, OP_TOP_KEYS);
	if (place->search)
		keep_matching_rows(&top->table, place->search);
	top->title = make_title(place, start_ns, end_ns);
}

int op_top_poll(struct op_top *top, struct op_error *err)
{
	op_top_collector_check(&top->collector);

	int result = op_top_range_update(&top->range, &top->query, err);

	if (result > 0)
		op_top_refresh(top);
	return op_check_io_faults(err) < 0 ? -1 : result;
}

const char *op_top_status(const struct op_top *top)
{
	const struct op_top_range *range = &top->range;

	if (range->is_paused)
		return "paused";
	return range->is_recording ? "live" : "not recording";
}

void op_top_place_deinit(struct op_top_place *place)
{
	op_subject_deinit(&place->task);
	op_subject_deinit(&place->function);
	op_subject_deinit(&place->selected_subject);
	free(place->search);
}

void op_top_deinit(struct op_top *top)
{
	forget_screen(top);
	op_each (place, &top->places)
		op_top_place_deinit(place);
	op_vector_deinit(&top->places);
	op_top_collector_stop(&top->collector);
	op_words_deinit(&top->search.directories);
	op_words_deinit(&top->search.bases);
	op_query_deinit(&top->query);
}
