/*
 * pprof's profile.proto, packed with gzip. A comparison is as pprof's -diff_base makes it: the old
 * samples are negative, and have the label "pprof::base".
 */
#include "libutil/escape.h"
#include "libutil/gzip.h"
#include "pp/analysis/rounding.h"
#include "pp/model/columns.h"
#include "pp/model/labels.h"
#include "pp/model/stack.h"
#include "pp/view/filters.h"

/* The numbers of the fields, by message. */
enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING_TABLE,
	TIME_NANOS = 9,
	DURATION_NANOS,
	PERIOD_TYPE,
	PERIOD,
	COMMENT,
	DEFAULT_SAMPLE_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum {
	MAPPING_ID = 1,
	MEMORY_START,
	MEMORY_LIMIT,
	FILE_OFFSET,
	MAPPING_FILE,
	BUILD_ID,
	HAS_FUNCTIONS,
	HAS_FILES,
	HAS_LINES,
	HAS_INLINED,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, SYSTEM_NAME, FUNCTION_FILE, START_LINE };

enum { VARINT = 0, LENGTH_DELIMITED = 2, PAGE_SIZE_ASSUMED = 4096 };

/* A function in pprof has one file, so a function with lines from two files becomes two. */
struct function_key {
	uint32_t symbol;
	uint32_t file;
};

struct function {
	struct function_key key;
};

struct mapping {
	uint64_t key; /* the image */
	uint64_t start;
	uint64_t limit;
	uint64_t offset;
	bool has_lines;
};

struct scaled_column {
	struct op_rounding count;
	struct op_rounding weight;
};

struct writer {
	const struct op_profile *profile;
	struct scaled_column *scaled; /* in a comparison, by the columns of both sides */
	bool has_stacks;
	struct op_buffer message;
	struct op_string_pool strings;
	OP_TABLE(struct function) functions;
	OP_TABLE(struct mapping) mappings;
	bool *is_written; /* by location */
	bool has_truncated;
};

static void put_number(struct op_buffer *message, unsigned field, uint64_t value)
{
	op_buffer_put_varint(message, field << 3 | VARINT);
	op_buffer_put_varint(message, value);
}

/* Appends the part as a length-delimited field, and empties it. */
static void put_part(struct op_buffer *message, unsigned field, struct op_buffer *part)
{
	op_buffer_put_varint(message, field << 3 | LENGTH_DELIMITED);
	op_buffer_put_bytes(message, part->items, part->count);
	op_buffer_deinit(part);
}

/* Strings must be valid UTF-8, and pprof prints them on terminals. */
static uint32_t string_id(struct writer *writer, const char *text)
{
	auto_buffer struct op_buffer printable = { 0 };

	op_escape_for_terminal(&printable, text ?: "");
	return op_string_pool_add(&writer->strings, op_buffer_text(&printable));
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	struct op_buffer type = { 0 };

	put_number(&type, TYPE_NAME, string_id(writer, name));
	put_number(&type, TYPE_UNIT, string_id(writer, unit));
	put_part(&writer->message, field, &type);
}

/* Wall time has two types, "cpu" and then "wall". Only a further rate keeps a suffix, as ".2". */
static void put_cpu_type(struct writer *writer, char **name)
{
	auto_free char *event = *name;
	const char *suffix = op_after_prefix(event, OP_WALL_EVENT);
	auto_free char *cpu = op_format("cpu%s", suffix);

	put_type(writer, SAMPLE_TYPE, cpu, "nanoseconds");
	*name = op_format("wall%s", suffix);
}

static void put_head(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_profile_event *first =
		&profile->events.items[profile->columns.items[0].event];
	auto_words struct op_words names = { 0 };

	op_name_event_columns(profile, &names);
	for (size_t i = 0; i < names.count; i++) {
		auto_free char *samples = i ? op_format("%s-samples", names.items[i]) : NULL;

		put_type(writer, SAMPLE_TYPE, samples ?: "samples", "count");
		if (op_column_is_wall_time(profile, i))
			put_cpu_type(writer, &names.items[i]);
		put_type(writer, SAMPLE_TYPE, names.items[i],
			 op_weight_unit(
				 &profile->events.items[profile->columns.items[i].event].event));
	}
	put_number(&writer->message, DEFAULT_SAMPLE_TYPE, string_id(writer, names.items[0]));
	put_type(writer, PERIOD_TYPE, names.items[0], op_weight_unit(&first->event));
	put_number(&writer->message, PERIOD, op_mean_period(first));
	put_number(&writer->message, TIME_NANOS, provenance->start_ns);
	put_number(&writer->message, DURATION_NANOS, provenance->end_ns - provenance->start_ns);
	op_each (warning, &provenance->warnings)
		put_number(&writer->message, COMMENT, string_id(writer, *warning));
}

static uint64_t mapping_id(struct writer *writer, const struct op_location *location)
{
	uint64_t image = location->key.image;
	struct mapping *mapping = op_table_get(&writer->mappings, &image);
	uint64_t start = location->address - location->address % PAGE_SIZE_ASSUMED;

	if (!mapping->limit || start < mapping->start) {
		mapping->start = start;
		mapping->offset = location->key.offset -
				  OP_MIN(location->key.offset, location->address - start);
	}
	mapping->limit = OP_MAX(mapping->limit, start + PAGE_SIZE_ASSUMED ?: UINT64_MAX);
	mapping->has_lines |= location->line.file != NULL;
	return (uint64_t)(mapping - writer->mappings.items) + 1;
}

static void put_location(struct writer *writer, uint32_t index)
{
	const struct op_location *location = &writer->profile->locations.items[index];
	struct op_buffer part = { 0 };
	struct op_buffer line = { 0 };

	writer->is_written[index] = true;
	put_number(&part, LOCATION_ID, (uint64_t)index + 1);
	put_number(&part, LOCATION_MAPPING, mapping_id(writer, location));
	put_number(&part, LOCATION_ADDRESS, location->address);
	for (uint32_t depth = location->inlined_count + 1; depth-- > 0;) {
		struct op_inline_frame frame = { index, depth };
		struct op_source_line source = op_frame_line(writer->profile, frame);
		struct function_key key = { op_frame_function(writer->profile, frame),
					    string_id(writer, source.file) };

		put_number(&line, LINE_FUNCTION, op_table_intern(&writer->functions, &key) + 1);
		put_number(&line, LINE_NUMBER, source.number);
		put_part(&part, LOCATION_LINE, &line);
	}
	put_part(&writer->message, LOCATION, &part);
}

/* Without a unit, pprof would drop a label whose number is 0. */
static void put_label(struct writer *writer, struct op_buffer *sample, const char *key,
		      const char *text, int64_t number)
{
	struct op_buffer label = { 0 };

	put_number(&label, LABEL_KEY, string_id(writer, key));
	if (text) {
		put_number(&label, LABEL_TEXT, string_id(writer, text));
	} else {
		put_number(&label, LABEL_NUMBER, (uint64_t)number);
		put_number(&label, LABEL_UNIT, string_id(writer, key));
	}
	put_part(sample, SAMPLE_LABEL, &label);
}

/* --by may have made one of these labels already. */
static void put_activity(struct writer *writer, struct op_buffer *sample,
			 const struct op_activity *activity)
{
	if (writer->profile->grouped_by != OP_GROUPED_BY_STATE)
		put_label(writer, sample, "state", op_thread_state_names[activity->state], 0);
	if (writer->profile->grouped_by != OP_GROUPED_BY_REASON && *activity->reason)
		put_label(writer, sample, "reason", activity->reason, 0);
}

static struct op_amount shown_amount(struct writer *writer, const struct op_profile_sample *sample)
{
	const struct op_origin *origin = op_sample_origin(writer->profile, sample);

	if (!writer->scaled)
		return sample->amount;

	struct scaled_column *column = &writer->scaled[origin->column];
	struct op_amount amount = { op_round_on(&column->count, sample->amount.weight),
				    op_round_on(&column->weight, sample->amount.weight) };

	return op_origin_side(origin) == OP_OLD ?
		       (struct op_amount){ -amount.count, -amount.weight } :
		       amount;
}

static void put_sample(struct writer *writer, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = writer->profile;
	const struct op_origin *origin = op_sample_origin(profile, sample);
	struct op_activity activity = op_sample_activity(profile, sample);
	struct op_stack_iterator frame = op_stack_begin(profile, sample);
	struct op_buffer part = { 0 };
	struct op_buffer numbers = { 0 };
	struct op_amount shown = shown_amount(writer, sample);
	size_t own_column = origin->column % profile->columns.count;

	do {
		if (!writer->is_written[frame.location])
			put_location(writer, frame.location);
		op_buffer_put_varint(&numbers, (uint64_t)frame.location + 1);
	} while (op_stack_next(&frame));

	bool is_truncated = op_root_is_truncated(frame.callers, writer->has_stacks);

	if (is_truncated)
		op_buffer_put_varint(&numbers, profile->locations.count + 1);
	writer->has_truncated |= is_truncated;
	put_part(&part, SAMPLE_LOCATIONS, &numbers);
	for (size_t column = 0; column < profile->columns.count; column++) {
		struct op_amount amount = column == own_column ? shown : (struct op_amount){ 0 };

		op_buffer_put_varint(&numbers, amount.count);
		if (op_column_is_wall_time(profile, column))
			op_buffer_put_varint(
				&numbers, activity.state == OP_THREAD_RUNNING ? amount.weight : 0);
		op_buffer_put_varint(&numbers, amount.weight);
	}
	put_part(&part, SAMPLE_VALUES, &numbers);
	if (op_origin_side(origin) == OP_OLD)
		put_label(writer, &part, "pprof::base", "true", 0);
	if (op_column_is_wall_time(profile, own_column))
		put_activity(writer, &part, &activity);
	put_label(writer, &part, op_group_name(profile->grouped_by),
		  op_sample_application(profile, sample), 0);
	if (origin->key.flags & OP_CONTEXT_HAS_THREAD)
		put_label(writer, &part, "pid", NULL, origin->key.tgid);
	if (origin->key.tid)
		put_label(writer, &part, "tid", NULL, origin->key.tid);
	if (origin->key.flags & OP_CONTEXT_HAS_CPU)
		put_label(writer, &part, "cpu", NULL, origin->key.cpu);
	put_part(&writer->message, SAMPLE, &part);
}

static void put_functions(struct writer *writer)
{
	struct op_buffer part = { 0 };

	for (size_t i = 0; i < writer->functions.count; i++) {
		struct function_key key = writer->functions.items[i].key;
		const struct op_symbol *symbol = &writer->profile->symbols.items[key.symbol];
		auto_free char *name = op_frame_name(writer->profile, symbol);

		put_number(&part, FUNCTION_ID, i + 1);
		put_number(&part, FUNCTION_NAME, string_id(writer, name));

		/* If the two names were the same, pprof would do its own demangling. */
		if (strcmp(name, symbol->raw_name) != 0 && symbol->key.kind != OP_SYMBOL_NONE)
			put_number(&part, SYSTEM_NAME, string_id(writer, symbol->raw_name));
		put_number(&part, FUNCTION_FILE, key.file);
		if (symbol->key.kind == OP_SYMBOL_NAMED &&
		    string_id(writer, symbol->line.file) == key.file)
			put_number(&part, START_LINE, symbol->line.number);
		put_part(&writer->message, FUNCTION, &part);
	}
}

static void put_truncation(struct writer *writer)
{
	struct op_buffer part = { 0 };
	struct op_buffer line = { 0 };

	put_number(&part, FUNCTION_ID, writer->functions.count + 1);
	put_number(&part, FUNCTION_NAME, string_id(writer, OP_TRUNCATED_NAME));
	put_part(&writer->message, FUNCTION, &part);
	put_number(&part, LOCATION_ID, writer->profile->locations.count + 1);
	put_number(&line, LINE_FUNCTION, writer->functions.count + 1);
	put_part(&part, LOCATION_LINE, &line);
	put_part(&writer->message, LOCATION, &part);
}

static void put_mapping(struct writer *writer, const struct mapping *mapping)
{
	const struct op_image *image = &writer->profile->images.items[mapping->key].image;
	bool has_file_offsets = op_image_traits(image->kind)->offsets == OP_OFFSET_IN_FILE;
	struct op_buffer part = { 0 };

	put_number(&part, MAPPING_ID, (uint64_t)(mapping - writer->mappings.items) + 1);
	put_number(&part, MEMORY_START, mapping->start);
	put_number(&part, MEMORY_LIMIT, mapping->limit);
	put_number(&part, FILE_OFFSET, has_file_offsets ? mapping->offset : 0);
	put_number(&part, MAPPING_FILE, string_id(writer, image->path));
	if (image->id.kind == OP_ID_BUILD_ID)
		put_number(&part, BUILD_ID, string_id(writer, op_image_id_show(&image->id).text));
	put_number(&part, HAS_FUNCTIONS, true);
	for (unsigned field = HAS_FILES; field <= HAS_INLINED; field++)
		put_number(&part, field, mapping->has_lines);
	put_part(&writer->message, MAPPING, &part);
}

/* pprof takes the first mapping for the main program. */
static void put_mappings(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	auto_rows struct op_rows applications = { 0 };

	op_rows_build(&applications, profile, OP_BY_APPLICATION);
	op_rows_sort(&applications, profile, &(struct op_ordering){ 0 });
	for (int is_program = 1; is_program >= 0; is_program--) {
		op_each (mapping, &writer->mappings) {
			if ((profile->images.items[mapping->key].label ==
			     applications.items[0].key.application) == is_program)
				put_mapping(writer, mapping);
		}
	}
}

static struct scaled_column *scale_columns(const struct op_profile *profile, enum op_comparison by)
{
	struct scaled_column *scaled = op_alloc(op_profile_width(profile), sizeof(*scaled));

	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		for (size_t i = 0; i < profile->columns.count; i++)
			scaled[op_side_column(profile, side, i)] = (struct scaled_column){
				op_rounding_to_periods(profile, by, side, i),
				{ .scale = op_compared_scale(profile, by, side, i), .unit = 1 },
			};
	}
	return scaled;
}

static int write_pprof(const struct op_profile *profile, const struct op_view_options *options,
		       FILE *out, struct op_error *err)
{
	auto_free bool *is_wanted = op_wanted_samples(profile, options);
	auto_free bool *is_written = op_alloc(profile->locations.count, sizeof(*is_written));
	auto_buffer struct op_buffer packed = { 0 };
	auto_free struct scaled_column *scaled =
		op_profile_is_comparison(profile) ? scale_columns(profile, options->compare) : NULL;
	struct writer writer = { .profile = profile,
				 .scaled = scaled,
				 .has_stacks = op_profile_has_stacks(profile),
				 .is_written = is_written };

	(void)err;
	string_id(&writer, "");
	put_head(&writer);
	for (size_t i = 0; i < profile->samples.count; i++) {
		if (is_wanted[i])
			put_sample(&writer, &profile->samples.items[i]);
	}
	put_functions(&writer);
	if (writer.has_truncated)
		put_truncation(&writer);
	put_mappings(&writer);
	op_each (string, &writer.strings.table) {
		op_buffer_put_varint(&writer.message, STRING_TABLE << 3 | LENGTH_DELIMITED);
		op_buffer_put_bytes(&writer.message, string->text, strlen(string->text));
	}
	op_gzip(&writer.message, OP_GZIP_SMALL, &packed);
	fwrite(packed.items, 1, packed.count, out);
	op_buffer_deinit(&writer.message);
	op_string_pool_deinit(&writer.strings);
	op_table_deinit(&writer.functions);
	op_table_deinit(&writer.mappings);
	return 0;
}

const struct op_view op_pprof_view = {
	.format = "pprof",
	.suffixes = { ".pb.gz", ".pprof" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_SHOWS_LINES | OP_IS_BINARY | OP_TAKES_COMPARISON,
	.write = write_pprof,
};
