/* Samples by function, and with --details by address within each. */
#include <inttypes.h>

#include "pp/view/layout.h"

enum {
	ADDRESS_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	SUM_OF_SAMPLES_WIDTH = 14,
	PERCENT_WIDTH = 9,
	SUM_OF_PERCENT_WIDTH = 11,
	LINE_WIDTH = 28,
	PATH_WIDTH = 25,
};

#define SYMBOL_GROUPING (OP_BY_APPLICATION | OP_BY_IMAGE | OP_BY_SYMBOL)

struct symbol_table {
	const struct op_profile *profile;
	const struct op_view_options *options;
	struct op_line line;
	int address_digits;
	bool shows_image;
	bool shows_application;
};

/* In a module, the section's number is of no interest. */
static uint64_t shown_address(const struct symbol_table *table, const struct op_row *row,
			      uint64_t address)
{
	return table->profile->images.items[row->key.image].image.kind == OP_IMAGE_MODULE ?
		       (uint32_t)address :
		       address;
}

static void choose_cells(struct symbol_table *table, const struct op_rows *symbols,
			 const struct op_rows *addresses)
{
	const struct op_profile *profile = table->profile;
	uint64_t highest = 0;

	op_each (row, symbols) {
		table->shows_image |=
			profile->images.items[row->key.image].label != row->key.application;
		table->shows_application |=
			row->key.application != symbols->items[0].key.application;
		highest |=
			shown_address(table, row, profile->symbols.items[row->key.symbol].address);
	}
	op_each (row, addresses)
		highest |= shown_address(table, row, row->key.address);
	table->shows_application |= profile->grouped_by != OP_GROUPED_BY_APPLICATION;
	table->address_digits = highest > UINT32_MAX ? 16 : 8;
}

static void print_heading(struct symbol_table *table)
{
	static const char *const group_headings[] = { "app name", "comm", "cgroup" };
	struct op_line *line = &table->line;

	if (table->options->show_address)
		op_line_cell(line, "vma", ADDRESS_WIDTH);
	for (size_t i = 0; i < table->profile->columns.count; i++) {
		op_line_cell(line, "samples", SAMPLES_WIDTH);
		if (table->options->accumulated)
			op_line_cell(line, "cum. samples", SUM_OF_SAMPLES_WIDTH);
		op_line_cell(line, "%", PERCENT_WIDTH);
		if (table->options->accumulated)
			op_line_cell(line, "cum. %", SUM_OF_PERCENT_WIDTH);
	}
	if (table->options->show_lines)
		op_line_cell(line, "linenr info", LINE_WIDTH);
	if (table->shows_image)
		op_line_cell(line, "image name", PATH_WIDTH);
	if (table->shows_application)
		op_line_cell(line, group_headings[table->profile->grouped_by], PATH_WIDTH);
	op_line_cell(line, "symbol name", 0);
	op_line_end(line);
}

static void print_count(struct op_line *line, uint64_t count, size_t width)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, count);
	op_line_cell(line, text, width);
}

/* Percentages are of the parent row, or of everything if there is none. Adds the row to sums. */
static void print_numbers(struct symbol_table *table, uint64_t address, const struct op_row *row,
			  const struct op_row *parent, struct op_amount *sums)
{
	const struct op_profile *profile = table->profile;
	struct op_line *line = &table->line;
	char text[24];

	if (table->options->show_address) {
		snprintf(text, sizeof(text), "%0*" PRIx64, table->address_digits,
			 shown_address(table, row, address));
		op_line_cell(line, text, ADDRESS_WIDTH);
	}
	for (size_t i = 0; i < profile->columns.count; i++) {
		uint64_t whole =
			parent ? parent->amounts[i].weight : profile->columns.items[i].total.weight;

		op_amount_add(&sums[i], row->amounts[i]);
		print_count(line, row->amounts[i].count, SAMPLES_WIDTH);
		if (table->options->accumulated)
			print_count(line, sums[i].count, SUM_OF_SAMPLES_WIDTH);
		op_line_cell(line, op_show_percent(row->amounts[i].weight, whole).text,
			     PERCENT_WIDTH);
		if (table->options->accumulated)
			op_line_cell(line, op_show_percent(sums[i].weight, whole).text,
				     SUM_OF_PERCENT_WIDTH);
	}
}

static void print_source_line(struct symbol_table *table, struct op_source_line line)
{
	if (!table->options->show_lines)
		return;

	auto_free char *text =
		line.file ?
			op_format("%s:%u", op_shown_path(table->options, line.file), line.number) :
			NULL;

	op_line_cell(&table->line, text ?: "(no location information)", LINE_WIDTH);
}

static void print_symbol(struct symbol_table *table, const struct op_row *row,
			 struct op_amount *sums)
{
	const struct op_profile *profile = table->profile;
	const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];
	struct op_line *line = &table->line;

	print_numbers(table, symbol->address, row, NULL, sums);
	print_source_line(table, symbol->line);
	if (table->shows_image)
		op_line_cell(
			line,
			op_shown_path(table->options, profile->images.items[row->key.image].label),
			PATH_WIDTH);
	if (table->shows_application)
		op_line_cell(line,
			     op_shown_application(profile, table->options, row->key.application),
			     PATH_WIDTH);
	op_line_cell(line, symbol->name, 0);
	op_line_end(line);
}

static void print_details(struct symbol_table *table, const struct op_row *symbol,
			  struct op_rows addresses)
{
	auto_free struct op_amount *sums = op_alloc(table->profile->columns.count, sizeof(*sums));

	op_each (row, &addresses) {
		fputs("  ", table->line.out);
		print_numbers(table, row->key.address, row, symbol, sums);
		print_source_line(table, table->profile->locations.items[row->location].line);
		op_line_end(&table->line);
	}
}

void op_view_symbols(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out)
{
	struct symbol_table table = { .profile = profile, .options = options, .line.out = out };
	auto_free struct op_amount *sums = op_alloc(profile->columns.count, sizeof(*sums));
	auto_rows struct op_rows symbols = { 0 };
	auto_rows struct op_rows addresses = { 0 };

	op_rows_build(&symbols, profile, SYMBOL_GROUPING);
	op_rows_sort(&symbols, profile, &options->ordering);
	if (options->details)
		op_rows_build(&addresses, profile, SYMBOL_GROUPING | OP_BY_ADDRESS);
	choose_cells(&table, &symbols, &addresses);
	if (!options->no_header) {
		op_print_preamble(profile, out);
		print_heading(&table);
	}
	op_each (row, &symbols) {
		if (!op_reaches_threshold(options, row->amounts[0].weight,
					  profile->columns.items[0].total.weight))
			continue;
		print_symbol(&table, row, sums);
		if (options->details)
			print_details(&table, row,
				      op_rows_within(&addresses, row, SYMBOL_GROUPING));
	}
}
