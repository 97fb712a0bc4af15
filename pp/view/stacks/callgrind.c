/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. Those compute a function's total from
 * the calls to it. So each stack starts with a call from its application, and a sample is charged
 * only to the outermost call of each function.
 */
#include <ctype.h>
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/model/columns.h"
#include "pp/model/stack.h"
#include "pp/view/filters.h"

#define NOTHING UINT32_MAX
#define UNKNOWN_FILE "???"

/* Functions are numbered in this order: the profile's symbols, OP_TRUNCATED_NAME, applications. */
struct cost_key {
	uint32_t function;
	uint32_t location; /* or NOTHING */
	uint32_t depth;
	uint32_t callee; /* or NOTHING for the function's self cost */
};

struct cost {
	struct cost_key key;
	uint64_t samples; /* in which the call was under way */
	size_t first_amount;
};

enum name_kind { OBJECTS, FILES, FUNCTIONS, NAME_KINDS };

struct writer {
	const struct op_profile *profile;
	bool has_stacks;
	FILE *out;
	OP_TABLE(struct cost) costs;
	OP_VECTOR(struct op_amount) amounts;
	struct op_string_pool roots;

	/* For each symbol, one more than the index of the last sample whose stack had it. */
	size_t *last_sample;

	struct op_string_pool names[NAME_KINDS];
};

static void add_cost(struct writer *writer, struct cost_key key,
		     const struct op_profile_sample *sample, bool counts)
{
	struct cost *cost = op_table_get(&writer->costs, &key);

	if (!cost->samples) {
		cost->first_amount = writer->amounts.count;
		for (size_t i = 0; i < writer->profile->columns.count; i++)
			op_vector_add(&writer->amounts);
	}
	cost->samples += sample->amount.count;
	if (counts)
		op_amount_add(
			&writer->amounts.items[cost->first_amount +
					       op_sample_origin(writer->profile, sample)->column],
			sample->amount);
}

static void add_sample(struct writer *writer, size_t index, struct op_inline_frames *frames)
{
	const struct op_profile *profile = writer->profile;
	const struct op_profile_sample *sample = &profile->samples.items[index];
	uint32_t truncated = (uint32_t)profile->symbols.count;
	uint32_t root = op_string_pool_add(&writer->roots, op_sample_application(profile, sample));
	struct cost_key caller = { truncated + 1 + root, NOTHING, 0, truncated };

	if (op_root_is_truncated(op_expand_stack(profile, sample, frames), writer->has_stacks)) {
		add_cost(writer, caller, sample, true);
		caller.function = truncated;
	}
	op_each (frame, frames) {
		uint32_t function = op_frame_function(profile, *frame);

		caller.callee = function;
		add_cost(writer, caller, sample, writer->last_sample[function] != index + 1);
		writer->last_sample[function] = index + 1;
		caller = (struct cost_key){ function, frame->location, frame->depth, NOTHING };
	}
	add_cost(writer, caller, sample, true);
}

/* This is the format's name compression: a name is written once, and then goes by its number. */
static void print_name(struct writer *writer, const char *prefix, const char *field,
		       enum name_kind kind, const char *name)
{
	size_t known = writer->names[kind].table.count;
	uint32_t id = op_string_pool_add(&writer->names[kind], name);

	fprintf(writer->out, "%s%s=(%" PRIu32 ")", prefix, field, id + 1);
	if (id == known) {
		fputc(' ', writer->out);
		op_print_escaped(writer->out, name[strspn(name, " ")] ? name : OP_UNKNOWN_NAME);
	}
	fputc('\n', writer->out);
}

static const struct op_symbol *symbol_of(const struct writer *writer, uint32_t function)
{
	return function < writer->profile->symbols.count ?
		       &writer->profile->symbols.items[function] :
		       NULL;
}

static const char *file_of(const struct op_symbol *symbol)
{
	return symbol && symbol->line.file ? symbol->line.file : UNKNOWN_FILE;
}

static void print_function(struct writer *writer, const char *prefix, uint32_t function)
{
	const struct op_profile *profile = writer->profile;
	const struct op_symbol *symbol = symbol_of(writer, function);
	uint32_t beyond = function - (uint32_t)profile->symbols.count;
	auto_free char *name = NULL;

	if (symbol)
		name = op_frame_name(profile, symbol);
	else if (beyond && writer->roots.table.items)
		name = op_format("[%s %s]", op_group_name(profile->grouped_by),
				 op_string_pool_text(&writer->roots, beyond - 1));
	print_name(writer, prefix, "ob", OBJECTS,
		   symbol ? profile->images.items[symbol->key.image].label : UNKNOWN_FILE);
	print_name(writer, prefix, *prefix ? "fi" : "fl", FILES, file_of(symbol));
	print_name(writer, prefix, "fn", FUNCTIONS, name ?: OP_TRUNCATED_NAME);
}

static void print_amounts(const struct writer *writer, const struct op_amount *amounts)
{
	for (size_t i = 0; i < writer->profile->columns.count; i++)
		fprintf(writer->out, " %" PRIu64 " %" PRIu64, amounts[i].weight, amounts[i].count);
	fputc('\n', writer->out);
}

/* A line from another file would make readers split the function in two, so it is written as 0. */
static void print_cost(struct writer *writer, const struct cost *cost)
{
	const struct op_profile *profile = writer->profile;
	const struct op_symbol *callee = symbol_of(writer, cost->key.callee);
	uint64_t address = 0;
	unsigned line = 0;

	if (cost->key.location != NOTHING) {
		const struct op_location *location = &profile->locations.items[cost->key.location];
		struct op_inline_frame frame = { cost->key.location, cost->key.depth };
		struct op_source_line source = op_frame_line(profile, frame);

		address = op_shown_address(&profile->images.items[location->key.image].image,
					   location->address);
		if (source.file == file_of(symbol_of(writer, cost->key.function)))
			line = source.number;
	}
	if (cost->key.callee != NOTHING) {
		uint64_t entry =
			callee ? op_shown_address(&profile->images.items[callee->key.image].image,
						  callee->address) :
				 0;

		print_function(writer, "c", cost->key.callee);
		fprintf(writer->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", cost->samples, entry,
			callee ? callee->line.number : 0);
	}
	fprintf(writer->out, "0x%" PRIx64 " %u", address, line);
	print_amounts(writer, writer->amounts.items + cost->first_amount);
}

static void print_head(const struct writer *writer, const struct op_amount *totals)
{
	const struct op_profile *profile = writer->profile;
	auto_words struct op_words names = { 0 };
	FILE *out = writer->out;

	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: ", out);
	op_print_escaped(out, op_first_run(&profile->provenance)->command_line);
	op_each (warning, &profile->provenance.warnings) {
		fputs("\ndesc: Warning: ", out);
		op_print_escaped(out, *warning);
	}
	fputs("\npositions: instr line\nevents:", out);
	op_name_event_columns(profile, &names);
	op_each (name, &names) {
		for (char *at = *name; *at; at++)
			*at = isalnum((unsigned char)*at) ? *at : '_';
		fprintf(out, " %s %s_samples", *name, *name);
	}
	fputs("\nsummary:", out);
	print_amounts(writer, totals);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left;
	const struct cost *b = right;

	return OP_COMPARE(a->key.function, b->key.function) ?:
		       OP_COMPARE(a->first_amount, b->first_amount);
}

static int write_callgrind(const struct op_profile *profile, const struct op_view_options *options,
			   FILE *out, struct op_error *err)
{
	auto_free bool *is_wanted = op_wanted_samples(profile, options);
	auto_free size_t *last_sample = op_alloc(profile->symbols.count, sizeof(*last_sample));
	auto_free struct op_amount *totals = op_alloc(profile->columns.count, sizeof(*totals));
	auto_vector struct op_inline_frames frames = { 0 };
	struct writer writer = { .profile = profile,
				 .has_stacks = op_profile_has_stacks(profile),
				 .out = out,
				 .last_sample = last_sample };

	(void)err;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];

		if (!is_wanted[i])
			continue;
		add_sample(&writer, i, &frames);
		op_amount_add(&totals[op_sample_origin(profile, sample)->column], sample->amount);
	}
	op_vector_sort(&writer.costs, compare_costs);
	print_head(&writer, totals);
	op_each (cost, &writer.costs) {
		if (cost == writer.costs.items || cost[-1].key.function != cost->key.function) {
			fputc('\n', out);
			print_function(&writer, "", cost->key.function);
		}
		print_cost(&writer, cost);
	}
	op_table_deinit(&writer.costs);
	op_vector_deinit(&writer.amounts);
	op_string_pool_deinit(&writer.roots);
	for (size_t kind = 0; kind < NAME_KINDS; kind++)
		op_string_pool_deinit(&writer.names[kind]);
	return 0;
}

const struct op_view op_callgrind_view = {
	.format = "callgrind",
	.suffixes = { ".callgrind" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_SHOWS_LINES,
	.write = write_callgrind,
};
