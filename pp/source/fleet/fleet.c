#include "pp/source/fleet/fleet.h"

#include <inttypes.h>

#include "libutil/progress.h"
#include "pp/model/build.h"
#include "pp/model/labels.h"
#include "pp/source/fleet/places.h"
#include "pp/source/fleet/row_binary.h"
#include "pp/source/fleet/schema.h"
#include "pp/source/fleet/sql.h"

enum { MOST_WARNINGS = 50 };

struct known_event {
	uint64_t key; /* its id */
	uint32_t index;
};

/* What the profile's one recording borrows. */
struct description {
	char *url;
	struct op_manifest manifest;
};

struct loader {
	struct op_profile *profile;
	const struct op_query *query;
	struct op_fleet fleet;
	struct op_buffer reply;
	uint64_t since_ns;
	uint64_t until_ns;
	uint64_t step_seconds; /* of the timeline, or 0 */

	/* SQL conditions that several queries share. */
	char *days;
	char *hosts;
	char *windows;

	OP_TABLE(struct known_event) events;
	struct op_fleet_places places;
};

static void loader_deinit(struct loader *loader)
{
	op_buffer_deinit(&loader->reply);
	free(loader->days);
	free(loader->hosts);
	free(loader->windows);
	op_table_deinit(&loader->events);
	op_table_deinit(&loader->places.table);
}

static struct op_cursor rows_of(const struct loader *loader)
{
	return op_buffer_cursor(&loader->reply);
}

/*
 * A window that was sent may later be sent again as part of a merged one. Both start in the same
 * hour, so whole hours are searched for the upload that counts.
 */
static void make_conditions(struct loader *loader)
{
	const struct op_spec *spec = &loader->query->spec;
	auto_buffer struct op_buffer hosts = { 0 };

	loader->since_ns = OP_MAX(spec->since_ns, loader->fleet.horizon_ns);
	loader->until_ns = OP_MIN(spec->until_ns ?: UINT64_MAX, INT64_MAX);
	loader->days = op_format("day BETWEEN %s AND %s", op_sql_date(loader->since_ns).text,
				 op_sql_date(loader->until_ns).text);
	op_sql_select_hosts(&hosts, spec);

	auto_free char *rivals =
		op_format("%s AND start_ns >= %" PRIu64 " AND start_ns < %" PRIu64 "%s",
			  loader->days, loader->since_ns / OP_HOUR * OP_HOUR,
			  (loader->until_ns / OP_HOUR + 1) * OP_HOUR, op_buffer_text(&hosts));
	auto_free char *counted = op_counted_uploads_sql(loader->fleet.shard_suffix, rivals);

	op_sql_select_labels(&hosts, spec);
	loader->hosts = op_strdup(op_buffer_text(&hosts));
	loader->windows = op_format(
		"%s AND start_ns >= %" PRIu64 " AND start_ns < %" PRIu64 "%s AND upload IN (%s)",
		loader->days, loader->since_ns, loader->until_ns, loader->hosts, counted);
}

/* Reads a count of distinct values, and one of them. Returns that one, or text like "3 hosts". */
static char *take_one_or_many(struct loader *loader, struct op_cursor *row, const char *kinds)
{
	uint64_t count = op_fleet_take_number(row);
	const char *value = op_fleet_take_string(row, &loader->profile->strings);

	return count == 1 ? op_strdup(value) : op_format("%s %s", op_show_count(count).text, kinds);
}

static void destroy_description(void *state)
{
	struct description *description = state;

	free(description->url);
	op_manifest_deinit(&description->manifest);
	free(description);
}

static void take_description(struct loader *loader, struct op_cursor *row)
{
	struct op_provenance *provenance = &loader->profile->provenance;
	struct description *description = op_new(struct description);
	struct op_run *run = op_vector_add(&description->manifest.runs);

	description->url = op_strdup(op_server_url(loader->fleet.server));
	run->start_ns = provenance->start_ns;
	run->end_ns = provenance->end_ns;
	run->window_ns = op_fleet_take_number(row);
	run->host = take_one_or_many(loader, row, "hosts");
	run->cpu_name = take_one_or_many(loader, row, "kinds");
	run->architecture = take_one_or_many(loader, row, "architectures");
	run->kernel_release = take_one_or_many(loader, row, "releases");
	run->command_line = op_format("the fleet at %s", description->url);
	run->cpu_type = op_strdup("");

	provenance->source_state = description;
	provenance->destroy_source_state = destroy_description;
	*op_vector_add(&provenance->recordings) = (struct op_recording){
		.title = "Fleet",
		.path = description->url,
		.manifest = &description->manifest,
		.scope = run->host,
	};
}

static int fail_as_empty(const struct loader *loader, struct op_error *err)
{
	op_error_set(err, 0, "%s has no samples", op_server_url(loader->fleet.server));
	if (loader->since_ns)
		op_error_append(err, " since %s", op_show_date(loader->since_ns).text);
	if (loader->query->spec.until_ns)
		op_error_append(err, " until %s", op_show_date(loader->until_ns).text);
	op_error_append(err, "%s; opfleet push sends them",
			*loader->hosts ? " from such hosts, with such labels" : "");
	return -1;
}

static int load_windows(struct loader *loader, struct op_error *err)
{
	struct op_provenance *provenance = &loader->profile->provenance;
	auto_buffer struct op_buffer ledger = { 0 };

	for (int item = 1; item <= OP_LEDGER_ITEMS; item++)
		op_buffer_printf(&ledger, "sum(ledger[%d]), ", item);
	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT count(), min(start_ns), max(end_ns), %s"
			  "toUInt64(sum(end_ns - start_ns)), "
			  "toUInt64(max(end_ns - start_ns)), uniqExact(host), min(host), "
			  "uniqExact(cpu), min(cpu), uniqExact(architecture), min(architecture), "
			  "uniqExact(kernel), min(kernel) FROM @windows WHERE %s",
			  op_buffer_text(&ledger), loader->windows) < 0)
		return -1;

	struct op_cursor row = rows_of(loader);

	provenance->window_count = op_fleet_take_number(&row);
	if (!provenance->window_count)
		return fail_as_empty(loader, err);
	provenance->start_ns = op_fleet_take_number(&row);
	provenance->end_ns = op_fleet_take_number(&row);
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		provenance->ledger.counts[item] = op_fleet_take_number(&row);

	/* All hosts count as one run, which is as long as theirs together. */
	op_table_get(&provenance->runs, &(struct op_read_run_key){ 0 })->length_ns =
		op_fleet_take_number(&row);
	take_description(loader, &row);
	return op_fleet_check_reply(&row, err);
}

static int load_events(struct loader *loader, struct op_error *err)
{
	if (op_server_ask(
		    loader->fleet.server, &loader->reply, err,
		    "SELECT id, any(description), sum(enabled), sum(running) FROM @windows "
		    "ARRAY JOIN event_ids AS id, event_descriptions AS description, "
		    "enabled_ns AS enabled, running_ns AS running WHERE %s GROUP BY id ORDER BY id",
		    loader->windows) < 0)
		return -1;

	struct op_cursor rows = rows_of(loader);

	while (rows.left) {
		op_auto(op_run_deinit) struct op_run run = { 0 };
		uint64_t id = op_fleet_take_number(&rows);
		struct op_cursor description = op_cursor_bytes(&rows);

		if (!op_run_decode(&description, &run) || run.events.count != 1) {
			op_cursor_fail(&rows);
			break;
		}

		uint32_t index = op_intern_event(loader->profile, loader->query, run.events.items);

		op_table_get(&loader->events, &id)->index = index;
		loader->profile->events.items[index].time.enabled_ns += op_fleet_take_number(&rows);
		loader->profile->events.items[index].time.running_ns += op_fleet_take_number(&rows);
	}
	return op_fleet_check_reply(&rows, err);
}

static void take_warning(struct loader *loader, struct op_cursor *row)
{
	const char *text = op_fleet_take_string(row, &loader->profile->strings);
	auto_free char *where = take_one_or_many(loader, row, "hosts");

	op_profile_warn(loader->profile, "%s: %s", where, text);
}

static int load_warnings(struct loader *loader, struct op_error *err)
{
	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT warning, uniqExact(host) AS hosts, min(host) FROM @windows "
			  "ARRAY JOIN warnings AS warning WHERE %s GROUP BY warning "
			  "ORDER BY hosts DESC, warning LIMIT %d",
			  loader->windows, MOST_WARNINGS) < 0)
		return -1;

	struct op_cursor rows = rows_of(loader);

	for (int count = 1; rows.left; count++) {
		take_warning(loader, &rows);
		if (count == MOST_WARNINGS)
			op_profile_warn(loader->profile,
					"there may be more warnings; select fewer hosts");
	}
	return op_fleet_check_reply(&rows, err);
}

static int load_gaps(struct loader *loader, struct op_error *err)
{
	if (loader->query->spec.since_ns && loader->query->spec.since_ns < loader->fleet.horizon_ns)
		op_profile_warn(loader->profile, "what was recorded before %s has been pruned",
				op_show_date(loader->fleet.horizon_ns).text);
	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT max(end_ns), uniqExact(host), min(host) FROM @gaps "
			  "WHERE end_ns > %" PRIu64 " AND start_ns < %" PRIu64 "%s",
			  loader->since_ns, loader->until_ns, loader->hosts) < 0)
		return -1;

	struct op_cursor row = rows_of(loader);
	uint64_t end_ns = op_fleet_take_number(&row);
	auto_free char *where = take_one_or_many(loader, &row, "hosts");

	if (!end_ns)
		return 0;
	op_profile_warn(loader->profile,
			"%s: a gap: samples were dropped before they were sent, the last of them "
			"before %s; the table \"gaps\" lists all",
			where, op_show_date(end_ns).text);
	return op_fleet_check_reply(&row, err);
}

static int load_slices(struct loader *loader, struct op_error *err)
{
	struct op_profile *profile = loader->profile;
	uint64_t window_ns = op_first_run(&profile->provenance)->window_ns;
	uint64_t whole_seconds = OP_MAX((window_ns + OP_SECOND / 2) / OP_SECOND, UINT64_C(1));

	loader->step_seconds =
		op_timeline_step(profile->provenance.end_ns - profile->provenance.start_ns,
				 whole_seconds * OP_SECOND) /
		OP_SECOND;
	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT intDiv(toUInt64(start), %" PRIu64 ") AS slice, min(start_ns), "
			  "max(end_ns) FROM @windows WHERE %s GROUP BY slice",
			  loader->step_seconds, loader->windows) < 0)
		return -1;

	struct op_cursor rows = rows_of(loader);

	while (rows.left) {
		struct op_slice *slice =
			op_table_get(&profile->slices, &(uint64_t){ op_fleet_take_number(&rows) });

		slice->start_ns = op_fleet_take_number(&rows);
		slice->end_ns = op_fleet_take_number(&rows);
	}
	return op_fleet_check_reply(&rows, err);
}

static bool goes_by_activity(const struct op_query *query)
{
	return query->grouped_by == OP_GROUPED_BY_STATE ||
	       query->grouped_by == OP_GROUPED_BY_REASON;
}

/* The empty string stands for OP_NO_APPLICATION. A thread's state is in its sample's image. */
static const char *group_sql(const struct op_query *query)
{
	if (goes_by_activity(query))
		return "image";
	if (query->grouped_by != OP_GROUPED_BY_APPLICATION &&
	    query->grouped_by != OP_GROUPED_BY_THREAD)
		return op_group_name(query->grouped_by);
	if (query->merge & OP_MERGE_LIBRARIES)
		return "materialize('')";
	return op_query_shows_all_applications(query) ? "application" :
							"if(is_separate, application, '')";
}

static const char *thread_sql(const struct op_query *query, const char *column)
{
	return query->wants_threads ? column : "materialize('')";
}

static uint32_t slice_index(struct loader *loader, uint64_t key)
{
	if (!loader->step_seconds)
		return 0;

	struct op_slice *slice = op_table_get(&loader->profile->slices, &key);

	/* It was pushed since the slices were read. */
	if (!slice->end_ns) {
		slice->start_ns = key * loader->step_seconds * OP_SECOND;
		slice->end_ns = slice->start_ns + loader->step_seconds * OP_SECOND;
	}
	return (uint32_t)(slice - loader->profile->slices.items);
}

/* Until the places have names, a sample's location is the index of its place. */
static void take_sample(struct loader *loader, struct op_cursor *row)
{
	struct op_profile *profile = loader->profile;
	const struct known_event *known =
		op_table_find(&loader->events, &(uint64_t){ op_fleet_take_number(row) });
	const char *group = op_fleet_take_string(row, &profile->strings);
	const char *comm = op_fleet_take_string(row, &profile->strings);
	const char *program = op_fleet_take_string(row, &profile->strings);
	struct op_activity activity = op_activity_named(group);
	bool is_idle = op_cursor_fixed(row, 1);
	uint64_t place = op_fleet_take_number(row);
	uint64_t slice = op_fleet_take_number(row);
	struct op_amount amount = { .count = op_fleet_take_number(row) };

	amount.weight = op_fleet_take_number(row);
	if (!known)
		return;

	struct op_origin_key origin = { .event = known->index, .application = OP_NO_APPLICATION };

	op_amount_add(&profile->events.items[known->index].selected, amount);
	if (is_idle) {
		op_amount_add(&profile->events.items[known->index].idle, amount);
		return;
	}
	if (loader->query->wants_threads) {
		origin.comm = op_string_pool_add(&profile->strings, comm);
		origin.program = op_string_pool_add(&profile->strings, program);
	}
	if (goes_by_activity(loader->query))
		group = op_activity_group(&activity, loader->query->grouped_by);
	if (*group || loader->query->grouped_by != OP_GROUPED_BY_APPLICATION)
		origin.application = op_string_pool_add(&profile->strings, group);

	struct op_sample_key key = { op_table_intern(&profile->origins, &origin),
				     op_table_intern(&loader->places.table, &place), OP_NO_STACK,
				     slice_index(loader, slice) };

	op_vector_push(&profile->samples, ((struct op_profile_sample){ key, amount }));
}

/* Counts all samples of the windows, whether the query selects them or not. */
static int count_all(struct loader *loader, const char *range, uint64_t *count,
		     struct op_error *err)
{
	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT sum(samples) FROM @samples WHERE %s", range) < 0)
		return -1;

	struct op_cursor row = rows_of(loader);

	*count = op_fleet_take_number(&row);
	return op_fleet_check_reply(&row, err);
}

/* Windows may have been pushed since the ledger was read, so their samples are added to it. */
static int balance_ledger(struct loader *loader, const char *range, bool is_filtered,
			  struct op_error *err)
{
	struct op_profile *profile = loader->profile;
	struct op_provenance *provenance = &profile->provenance;
	uint64_t *counts = provenance->ledger.counts;
	uint64_t selected = 0;
	uint64_t present = 0;

	op_each (event, &profile->events)
		selected += event->selected.count;
	if (is_filtered && count_all(loader, range, &present, err) < 0)
		return -1;
	present = OP_MAX(present, selected);
	if (present > counts[OP_STORED]) {
		counts[OP_RECEIVED] += present - counts[OP_STORED];
		counts[OP_STORED] = present;
	}
	provenance->left_out = present - selected;
	provenance->unreadable = counts[OP_STORED] - present;
	if (provenance->unreadable)
		op_profile_warn(profile,
				"%s samples are missing: they were damaged on their hosts, a "
				"replica has yet to fetch them, or a server has lost them",
				op_show_count(provenance->unreadable).text);
	return 0;
}

static int load_samples(struct loader *loader, struct op_error *err)
{
	struct op_profile *profile = loader->profile;
	auto_buffer struct op_buffer filter = { 0 };

	op_sql_select_samples(&filter, loader->query);
	op_each (event, &loader->events) {
		if (!profile->events.items[event->index].is_selected)
			op_buffer_printf(&filter, " AND event_id != %" PRIu64, event->key);
	}

	auto_free char *slice =
		loader->step_seconds ?
			op_format("intDiv(toUInt64(start), %" PRIu64 ")", loader->step_seconds) :
			op_strdup("materialize(toUInt64(0))");
	auto_free char *range = op_format(
		"%s AND hour BETWEEN toDateTime(%" PRIu64 ") AND toDateTime(%" PRIu64 ") AND "
		"upload IN (SELECT upload FROM @windows%s WHERE %s)",
		loader->days, loader->since_ns / OP_HOUR * (OP_HOUR / OP_SECOND),
		OP_MIN(loader->until_ns / OP_SECOND, (uint64_t)UINT32_MAX),
		loader->fleet.shard_suffix, loader->windows);

	if (op_server_ask(loader->fleet.server, &loader->reply, err,
			  "SELECT event_id, %s AS owner, %s AS thread, %s AS program, is_idle, %s "
			  "AS place, %s AS slice, "
			  "sum(samples), sum(weight) FROM @samples WHERE %s%s "
			  "GROUP BY event_id, owner, thread, program, is_idle, place, slice",
			  group_sql(loader->query), thread_sql(loader->query, "comm"),
			  thread_sql(loader->query, "application"),
			  op_query_reads_stacks(loader->query, true) ? "stack" : "function", slice,
			  range, op_buffer_text(&filter)) < 0)
		return -1;

	struct op_cursor rows = rows_of(loader);

	while (rows.left)
		take_sample(loader, &rows);
	return op_fleet_check_reply(&rows, err) < 0 ?
		       -1 :
		       balance_ledger(loader, range, filter.count, err);
}

static int read_fleet(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err)
{
	op_auto(loader_deinit) struct loader loader = { .profile = profile, .query = query };
	auto_server struct op_server *server = op_server_open(query->fleet_url, err);

	if (!server || op_sql_check_globs(&query->spec, err) < 0 ||
	    op_fleet_connect(&loader.fleet, server, err) < 0)
		return -1;
	make_conditions(&loader);
	op_progress("asking %s", op_server_url(server));
	if (load_gaps(&loader, err) < 0 || load_windows(&loader, err) < 0 ||
	    load_events(&loader, err) < 0 ||
	    (query->wants_timeline && load_slices(&loader, err) < 0) ||
	    load_samples(&loader, err) < 0 || load_warnings(&loader, err) < 0 ||
	    op_fleet_name_places(server, loader.days, query, &loader.places, profile, err) < 0)
		return -1;
	op_each (sample, &profile->samples) {
		const struct op_fleet_place *place =
			&loader.places.table.items[sample->key.location];

		sample->key.location = place->location;
		sample->key.stack = place->callers;
	}
	return 0;
}

static bool names_a_fleet(const struct op_query *query)
{
	return query->fleet_url;
}

const struct op_profile_source op_fleet_source = {
	.name = "a fleet",
	.has_only_names = true,
	.is_chosen_by = names_a_fleet,
	.read = read_fleet,
};
