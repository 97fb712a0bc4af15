/*
 * Writes the profile as one JSON object. doc/formats.md gives its shape, to which members may only
 * be added.
 */
#include "libutil/json.h"

#include <inttypes.h>

#include "pp/analysis/change.h"
#include "pp/analysis/time_change.h"
#include "pp/model/columns.h"
#include "pp/view/filters.h"
#include "pp/view/layout.h"

enum { SHAPE_VERSION = 1 };

struct writer {
	const struct op_profile *profile;
	const struct op_view_options *options;
	struct op_time_judge judge; /* with --compare=time */
	struct op_buffer text;
};

static void put_runs(struct writer *writer, const struct op_provenance *provenance)
{
	struct op_buffer *text = &writer->text;

	op_json_open(text, "runs", '[');
	op_each (recording, &provenance->recordings) {
		op_each (run, &recording->manifest->runs) {
			op_json_open(text, NULL, '{');
			op_json_string(text, "session", recording->path);
			op_json_string(text, "command", run->command_line);
			op_json_string(text, "host", run->host);
			op_json_string(text, "kernel", run->kernel_release);
			op_json_string(text, "architecture", run->architecture);
			op_json_string(text, "cpu", run->cpu_name);
			op_json_close(text, '}');
		}
	}
	op_json_close(text, ']');
}

static void put_ledger(struct writer *writer, const struct op_provenance *provenance)
{
	const uint64_t *counts = provenance->ledger.counts;
	struct op_buffer *text = &writer->text;

	op_json_open(text, "ledger", '{');
	op_json_count(text, "received", counts[OP_RECEIVED]);
	op_json_count(text, "stored", counts[OP_STORED]);
	op_json_count(text, "filtered", counts[OP_FILTERED]);
	op_json_count(text, "dropped", counts[OP_DROPPED]);
	op_json_count(text, "not_written", counts[OP_UNWRITTEN]);
	op_json_count(text, "lost", counts[OP_LOST]);
	op_json_count(text, "not_selected", provenance->left_out);
	op_json_count(text, "unreadable", provenance->unreadable);
	op_json_close(text, '}');
}

static void put_columns(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	struct op_buffer *text = &writer->text;

	op_json_open(text, "columns", '[');
	for (size_t i = 0; i < profile->columns.count; i++) {
		const struct op_column *column = &profile->columns.items[i];
		const struct op_profile_event *event = &profile->events.items[column->event];

		op_json_open(text, NULL, '{');
		op_json_string(text, "event", event->event.name);
		op_json_string(text, "unit", op_weight_unit(&event->event));
		op_json_count(text, "period", op_mean_period(event));
		if (profile->axis != OP_AXIS_EVENT && column->has_value)
			op_json_integer(text, op_axis_name(profile->axis), column->value);
		op_json_count(text, "samples", column->total.count);
		op_json_count(text, "weight", column->total.weight);
		op_json_count(text, "idle_samples", event->idle.count);
		if (op_profile_is_comparison(profile)) {
			op_json_count(text, "old_samples",
				      profile->baseline.columns.items[i].total.count);
			op_json_count(text, "old_weight",
				      profile->baseline.columns.items[i].total.weight);
		}
		op_json_close(text, '}');
	}
	op_json_close(text, ']');
}

static void put_amounts(struct writer *writer, const char *prefix, const struct op_amount *amounts)
{
	for (int is_weight = 0; is_weight <= 1; is_weight++) {
		auto_free char *key = op_format("%s%s", prefix, is_weight ? "weight" : "samples");

		op_json_open(&writer->text, key, '[');
		for (size_t i = 0; i < writer->profile->columns.count; i++)
			op_json_count(&writer->text, NULL,
				      is_weight ? amounts[i].weight : amounts[i].count);
		op_json_close(&writer->text, ']');
	}
}

static void put_time(struct writer *writer, const char *key, const struct op_amount *amounts)
{
	struct op_time_change change = op_time_change_in(&writer->judge, amounts);
	struct op_buffer *text = &writer->text;

	op_json_open(text, key, '{');
	op_json_number(text, "old", change.times[OP_OLD]);
	op_json_number(text, "new", change.times[OP_NEW]);
	op_json_number(text, "change", change.change);
	op_json_number(text, "change_percent", change.percent);
	op_json_number(text, "noise", change.noise);
	op_json_flag(text, "is_noise", change.is_noise);
	op_json_close(text, '}');
}

static void put_both_sides(struct writer *writer, const char *prefix,
			   const struct op_amount *amounts)
{
	put_amounts(writer, prefix, amounts);
	if (!op_profile_is_comparison(writer->profile))
		return;

	auto_free char *old_prefix = op_format("old_%s", prefix);
	auto_free char *time = op_format("%stime", prefix);

	put_amounts(writer, old_prefix, amounts + writer->profile->columns.count);
	if (writer->options->compare == OP_COMPARE_TIMES)
		put_time(writer, time, amounts);
}

static void put_side(struct writer *writer, enum op_side side)
{
	const struct op_provenance *provenance = op_side_provenance(writer->profile, side);
	struct op_buffer *text = &writer->text;

	op_json_open(text, side == OP_OLD ? "old" : "new", '{');
	put_runs(writer, provenance);
	put_ledger(writer, provenance);
	op_json_count(text, "compared_runs", provenance->runs.count);
	op_json_count(text, "length_ms", op_side_length(writer->profile, side) / OP_MILLISECOND);
	op_json_number(text, "scale", writer->judge.scales[side]);
	op_json_close(text, '}');
}

static void put_comparison(struct writer *writer)
{
	auto_free struct op_amount *totals = op_total_amounts(writer->profile);

	op_json_open(&writer->text, "comparison", '{');
	op_json_string(&writer->text, "per",
		       writer->profile->baseline.basis == OP_PER_RUN ? "run" : "time");
	put_side(writer, OP_OLD);
	put_side(writer, OP_NEW);
	put_time(writer, "time", totals);
	op_json_close(&writer->text, '}');
}

static void put_place(struct writer *writer, uint32_t image, uint64_t address,
		      struct op_source_line line)
{
	auto_free char *hex =
		op_format("0x%" PRIx64,
			  op_shown_address(&writer->profile->images.items[image].image, address));

	op_json_string(&writer->text, "address", hex);
	if (writer->options->show_lines && line.file) {
		op_json_string(&writer->text, "file", line.file);
		op_json_count(&writer->text, "line", line.number);
	}
}

static void open_row(struct writer *writer, const struct op_row *row)
{
	op_json_open(&writer->text, NULL, '{');
	op_json_string(&writer->text, op_group_name(writer->profile->grouped_by),
		       row->key.application);
	op_json_string(&writer->text, "image", writer->profile->images.items[row->key.image].label);
}

static void put_images(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	auto_rows struct op_rows images = { 0 };

	op_rows_build(&images, profile, OP_BY_APPLICATION | OP_BY_IMAGE);
	op_rows_sort(&images, profile, &(struct op_ordering){ 0 });
	op_json_open(&writer->text, "images", '[');
	op_each (row, &images) {
		const struct op_image_id *id = &profile->images.items[row->key.image].image.id;

		open_row(writer, row);
		op_json_string(&writer->text, "build_id",
			       id->kind == OP_ID_BUILD_ID ? op_image_id_show(id).text : NULL);
		put_both_sides(writer, "", row->amounts);
		op_json_close(&writer->text, '}');
	}
	op_json_close(&writer->text, ']');
}

static void put_arcs(struct writer *writer, const char *key, struct op_rows *arcs)
{
	op_rows_sort(arcs, writer->profile, &(struct op_ordering){ 0 });
	op_json_open(&writer->text, key, '[');
	op_each (arc, arcs) {
		open_row(writer, arc);
		op_json_string(&writer->text, "symbol",
			       writer->profile->symbols.items[arc->key.symbol].name);
		put_both_sides(writer, "", arc->amounts);
		op_json_close(&writer->text, '}');
	}
	op_json_close(&writer->text, ']');
}

static void put_addresses(struct writer *writer, struct op_rows addresses)
{
	op_json_open(&writer->text, "addresses", '[');
	op_each (row, &addresses) {
		op_json_open(&writer->text, NULL, '{');
		put_place(writer, row->key.image, row->key.address,
			  writer->profile->locations.items[row->location].line);
		put_amounts(writer, "", row->amounts);
		op_json_close(&writer->text, '}');
	}
	op_json_close(&writer->text, ']');
}

static bool is_noise(const struct writer *writer, const struct op_row *row, size_t column)
{
	if (writer->options->compare == OP_COMPARE_TIMES)
		return op_time_change_in(&writer->judge, row->amounts).is_noise;
	return op_change_in(writer->profile, row->amounts, column).is_noise;
}

/* This leaves the function's object open, so that the caller can add to it. */
static void put_function(struct writer *writer, const struct op_function_table *functions,
			 const struct op_row *row)
{
	const struct op_profile *profile = writer->profile;
	const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];
	struct op_buffer *text = &writer->text;

	open_row(writer, row);
	op_json_string(text, "symbol", symbol->name);
	op_json_string(text, "raw_symbol", symbol->raw_name);
	put_place(writer, row->key.image, symbol->address, symbol->line);
	put_both_sides(writer, "", op_function_self(functions, row));
	if (writer->options->inclusive)
		put_both_sides(writer, "total_", row->amounts);
	if (!op_profile_is_comparison(profile))
		return;
	op_json_open(text, "is_noise", '[');
	for (size_t i = 0; i < profile->columns.count; i++)
		op_json_flag(text, NULL, is_noise(writer, row, i));
	op_json_close(text, ']');
}

static void put_functions(struct writer *writer, FILE *out)
{
	const struct op_profile *profile = writer->profile;
	const struct op_view_options *options = writer->options;
	auto_function_table struct op_function_table functions = { 0 };

	op_function_table_build(&functions, profile, op_wanted_parts(options));
	op_rows_sort(&functions.rows, profile, &options->ordering);
	op_json_open(&writer->text, "functions", '[');
	op_each (row, &functions.rows) {
		if (!op_row_is_wanted(profile, options, row))
			continue;
		put_function(writer, &functions, row);
		if (options->details)
			put_addresses(writer, op_function_addresses(&functions, row));
		if (options->call_graph) {
			put_arcs(writer, "callers", op_function_callers(&functions, row));
			put_arcs(writer, "callees", op_function_callees(&functions, row));
		}
		op_json_close(&writer->text, '}');
		op_json_spill(&writer->text, out);
	}
	op_json_close(&writer->text, ']');
}

static int write_json(const struct op_profile *profile, const struct op_view_options *options,
		      FILE *out, struct op_error *err)
{
	const struct op_provenance *provenance = &profile->provenance;
	struct writer writer = { .profile = profile, .options = options };
	struct op_buffer *text = &writer.text;

	(void)err;
	op_json_open(text, NULL, '{');
	op_json_string(text, "format", "opscope-profile");
	op_json_count(text, "version", SHAPE_VERSION);
	op_json_count(text, "start_ms", provenance->start_ns / OP_MILLISECOND);
	op_json_count(text, "end_ms", provenance->end_ns / OP_MILLISECOND);
	put_runs(&writer, provenance);
	put_ledger(&writer, provenance);
	op_json_strings(text, "warnings", &provenance->warnings);
	put_columns(&writer);
	if (options->compare == OP_COMPARE_TIMES) {
		writer.judge = op_time_judge_for(profile, 0, OP_CHANCE_IN_REPORTS);
		put_comparison(&writer);
	}
	put_images(&writer);
	put_functions(&writer, out);
	op_json_close(text, '}');
	fprintf(out, "%s\n", op_buffer_text(text));
	op_buffer_deinit(text);
	return 0;
}

const struct op_view op_json_view = {
	.format = "json",
	.suffixes = { ".json" },
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TABLE_TRAITS | OP_TAKES_CALL_GRAPH,
	.write = write_json,
};
