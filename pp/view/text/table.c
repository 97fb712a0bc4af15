#include "pp/view/text/table.h"

#include <inttypes.h>

#include "pp/analysis/change.h"
#include "pp/analysis/threshold.h"
#include "pp/view/filters.h"

enum {
	ADDRESS_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	SUM_OF_SAMPLES_WIDTH = 14,
	PERCENT_WIDTH = 9,
	SUM_OF_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	LINE_WIDTH = 28,
	PATH_WIDTH = 25,
};

enum { SMALL_PERCENT = 1 };

static uint64_t shown_address(const struct op_profile *profile, uint32_t image, uint64_t address)
{
	return op_shown_address(&profile->images.items[image].image, address);
}

struct op_text_table op_text_table_for(const struct op_profile *profile,
				       const struct op_view_options *options,
				       const struct op_function_table *functions, FILE *out)
{
	struct op_text_table table = {
		.profile = profile, .options = options, .functions = functions, .line.out = out
	};
	const struct op_rows *rows = &functions->rows;
	uint64_t address_bits = 0;

	if (options->compare == OP_COMPARE_TIMES)
		table.judge = op_time_judge_for(profile, 0, OP_CHANCE_IN_REPORTS);
	table.shows_application = profile->grouped_by != OP_GROUPED_BY_APPLICATION;
	op_each (row, rows) {
		table.shows_image |=
			profile->images.items[row->key.image].label != row->key.application;
		table.shows_application |= row->key.application != rows->items[0].key.application;
		address_bits |= shown_address(profile, row->key.image,
					      profile->symbols.items[row->key.symbol].address);
	}
	for (size_t i = 0; options->details && i < profile->samples.count; i++) {
		const struct op_location *location =
			op_sample_location(profile, &profile->samples.items[i]);

		address_bits |= shown_address(profile, location->key.image, location->address);
	}
	table.address_digits = address_bits > UINT32_MAX ? 16 : 8;
	return table;
}

static void print_share_headings(struct op_text_table *table)
{
	const struct op_view_options *options = table->options;
	bool is_comparison = op_profile_is_comparison(table->profile);
	struct op_text_line *line = &table->line;

	for (size_t i = 0; i < table->profile->columns.count; i++) {
		op_text_line_cell(line, "samples", SAMPLES_WIDTH);
		if (options->accumulated)
			op_text_line_cell(line, "cum. samples", SUM_OF_SAMPLES_WIDTH);
		op_text_line_cell(line, "%", PERCENT_WIDTH);
		if (options->accumulated)
			op_text_line_cell(line, "cum. %", SUM_OF_PERCENT_WIDTH);
		if (is_comparison)
			op_text_line_cell(line, "diff %", CHANGE_WIDTH);
		if (!options->inclusive)
			continue;
		op_text_line_cell(line, "total", SAMPLES_WIDTH);
		op_text_line_cell(line, "total %", PERCENT_WIDTH);
		if (is_comparison)
			op_text_line_cell(line, "diff %", CHANGE_WIDTH);
	}
}

static void print_headings(struct op_text_table *table)
{
	enum op_grouped_by grouped_by = table->profile->grouped_by;
	const struct op_view_options *options = table->options;
	struct op_text_line *line = &table->line;

	if (options->show_address)
		op_text_line_cell(line, "vma", ADDRESS_WIDTH);
	if (options->compare == OP_COMPARE_TIMES)
		op_print_time_headings(&table->judge, line);
	else
		print_share_headings(table);
	if (options->show_lines)
		op_text_line_cell(line, "linenr info", LINE_WIDTH);
	if (table->shows_image)
		op_text_line_cell(line, "image name", PATH_WIDTH);
	if (table->shows_application)
		op_text_line_cell(line,
				  grouped_by == OP_GROUPED_BY_APPLICATION ?
					  "app name" :
					  op_group_name(grouped_by),
				  PATH_WIDTH);
	op_text_line_cell(line, "symbol name", 0);
	op_text_line_end(line);
}

/* The cells that a total does not have get a dash, so that a script finds its fields. */
static void print_total_times(struct op_text_table *table, const struct op_amount *totals)
{
	struct op_text_line *line = &table->line;

	if (table->options->show_address)
		op_text_line_cell(line, "-", (size_t)table->address_digits + 1);
	op_print_time_columns(&table->judge, totals, line);
	if (table->options->show_lines)
		op_text_line_cell(line, "-", LINE_WIDTH);
	for (int i = 0; i < table->shows_image + table->shows_application; i++)
		op_text_line_cell(line, "-", PATH_WIDTH);
	op_text_line_cell(line, "[total]", 0);
	op_text_line_end(line);
}

void op_text_table_heading(struct op_text_table *table)
{
	const struct op_view_options *options = table->options;
	auto_free struct op_amount *totals =
		options->compare == OP_COMPARE_TIMES ? op_total_amounts(table->profile) : NULL;

	if (!options->no_header) {
		if (totals)
			op_print_time_preamble(&table->judge, totals, options, table->line.out);
		else
			op_print_preamble(table->profile, table->line.out);
		print_headings(table);
	}
	if (totals)
		print_total_times(table, totals);
}

bool op_text_table_wants(struct op_text_table *table, const struct op_row *row)
{
	if (!op_row_is_wanted(table->profile, table->options, row))
		return false;
	if (!table->options->hides_small_noise ||
	    op_either_side_reaches(table->profile, SMALL_PERCENT, row->amounts) ||
	    !op_time_change_in(&table->judge, row->amounts).is_noise)
		return true;
	table->hidden_rows++;
	return false;
}

void op_text_table_footing(struct op_text_table *table)
{
	if (table->hidden_rows)
		fprintf(table->line.out,
			"%zu more, each below %d%% of the total and within noise; --no-fold lists "
			"them.\n",
			table->hidden_rows, SMALL_PERCENT);
}

static void print_count(struct op_text_line *line, uint64_t count, size_t width)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, count);
	op_text_line_cell(line, text, width);
}

static void print_change(struct op_text_line *line, struct op_change change)
{
	char text[40];

	if (change.is_new || change.is_gone)
		snprintf(text, sizeof(text), change.is_new ? "+++" : "---");
	else
		snprintf(text, sizeof(text), change.percent ? "%+.4f" : "%7.0f", change.percent);
	op_text_line_cell(line, text, CHANGE_WIDTH);
}

/* sum is the running total, or NULL. */
static void print_share(struct op_text_table *table, const struct op_amount *amounts, size_t column,
			uint64_t whole, struct op_amount *sum)
{
	const struct op_profile *profile = table->profile;
	struct op_text_line *line = &table->line;
	struct op_change change = op_profile_is_comparison(profile) ?
					  op_change_in(profile, amounts, column) :
					  (struct op_change){ 0 };

	print_count(
		line,
		amounts[op_side_column(profile, change.is_gone ? OP_OLD : OP_NEW, column)].count,
		SAMPLES_WIDTH);
	if (sum) {
		op_amount_add(sum, amounts[column]);
		print_count(line, sum->count, SUM_OF_SAMPLES_WIDTH);
	}
	op_text_line_cell(
		line, change.is_gone ? "---" : op_show_percent(amounts[column].weight, whole).text,
		PERCENT_WIDTH);
	if (sum)
		op_text_line_cell(line, op_show_percent(sum->weight, whole).text,
				  SUM_OF_PERCENT_WIDTH);
	if (op_profile_is_comparison(profile))
		print_change(line, change);
}

static void print_numbers(struct op_text_table *table, uint64_t address, const struct op_row *row,
			  const struct op_amount *whole, struct op_amount *sums)
{
	const struct op_profile *profile = table->profile;
	char text[24];

	if (table->options->show_address) {
		snprintf(text, sizeof(text), "%0*" PRIx64, table->address_digits,
			 shown_address(profile, row->key.image, address));
		op_text_line_cell(&table->line, text, ADDRESS_WIDTH);
	}
	if (table->options->compare == OP_COMPARE_TIMES) {
		op_print_time_columns(&table->judge, row->amounts, &table->line);
		return;
	}
	for (size_t i = 0; i < profile->columns.count; i++) {
		uint64_t weight = whole ? whole[i].weight : profile->columns.items[i].total.weight;

		print_share(table, op_function_self(table->functions, row), i, weight,
			    sums && table->options->accumulated ? &sums[i] : NULL);
		if (table->options->inclusive)
			print_share(table, row->amounts, i, weight, NULL);
	}
}

static void print_source_line(struct op_text_table *table, struct op_source_line line)
{
	if (!table->options->show_lines)
		return;

	auto_free char *text =
		line.file ?
			op_format("%s:%u", op_shown_path(table->options, line.file), line.number) :
			NULL;

	op_text_line_cell(&table->line, text ?: "(no location information)", LINE_WIDTH);
}

/* In these tables, unlike in the default view, OProfile shows the path of an archive's copy. */
static void print_path(struct op_text_table *table, const char *path)
{
	const char *archive = table->profile->provenance.archive;
	auto_free char *archived =
		archive && *path == '/' ? op_format("%s%s", archive, path) : NULL;

	op_text_line_cell(&table->line, archived && access(archived, F_OK) == 0 ? archived : path,
			  PATH_WIDTH);
}

void op_text_table_row(struct op_text_table *table, const struct op_row *row,
		       const struct op_amount *whole, struct op_amount *sums, const char *suffix)
{
	const struct op_profile *profile = table->profile;
	const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];
	struct op_text_line *line = &table->line;

	print_numbers(table, symbol->address, row, whole, sums);
	print_source_line(table, symbol->line);
	if (table->shows_image)
		print_path(table, op_shown_path(table->options,
						profile->images.items[row->key.image].label));
	if (table->shows_application)
		print_path(table,
			   op_shown_application(profile, table->options, row->key.application));
	op_text_line_cell(line, symbol->name, 0);
	fputs(suffix, line->out);
	op_text_line_end(line);
}

void op_text_table_address(struct op_text_table *table, const struct op_row *row,
			   const struct op_amount *whole, struct op_amount *sums)
{
	print_numbers(table, row->key.address, row, whole, sums);
	print_source_line(table, table->profile->locations.items[row->location].line);
	op_text_line_end(&table->line);
}
