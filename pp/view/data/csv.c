/* CSV has a line for each column of each function or address. doc/exports.md lists the fields. */
#include <inttypes.h>

#include "pp/analysis/change.h"
#include "pp/model/columns.h"
#include "pp/view/layout.h"

struct writer {
	const struct op_profile *profile;
	const struct op_view_options *options;
	const struct op_function_table *functions;
	FILE *out;
};

static bool starts_formula(const char *text)
{
	text += strspn(text, " \"");
	return *text && strchr("=+-@", *text);
}

/*
 * Text that a spreadsheet would run as a formula gets an apostrophe in front. Some spreadsheets
 * split lines at semicolons, so a cell may start after one of those too.
 */
static void print_text(FILE *out, const char *text)
{
	auto_buffer struct op_buffer printable = { 0 };

	op_escape_for_terminal(&printable, text ?: "");
	text = op_buffer_text(&printable);
	fputs(starts_formula(text) ? "\"'" : "\"", out);
	for (; *text; text++) {
		putc_unlocked(*text, out);
		if (*text == '"')
			putc_unlocked('"', out);
		else if (*text == ';' && starts_formula(text + 1))
			putc_unlocked('\'', out);
	}
	fputs("\",", out);
}

static void print_amount(FILE *out, const char *before, struct op_amount amount,
			 const struct op_column *column)
{
	fprintf(out, "%s%" PRIu64 ",%" PRIu64 ",%.4f", before, amount.count, amount.weight,
		op_percent(amount.weight, column->total.weight));
}

static void print_heading(const struct writer *writer)
{
	const struct op_profile *profile = writer->profile;

	fputs("event,", writer->out);
	if (profile->axis != OP_AXIS_EVENT)
		fprintf(writer->out, "%s,", op_axis_name(profile->axis));
	fprintf(writer->out, "%s,image,symbol,address,%ssamples,weight,percent%s%s\n",
		op_group_name(profile->grouped_by), writer->options->show_lines ? "file,line," : "",
		writer->options->inclusive ? ",total_samples,total_weight,total_percent" : "",
		op_profile_is_comparison(profile) ? ",old_samples,old_weight,old_percent,is_noise" :
						    "");
}

static void print_place(const struct writer *writer, const struct op_row *row, bool is_address)
{
	const struct op_profile *profile = writer->profile;
	const struct op_profile_image *image = &profile->images.items[row->key.image];
	const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];
	struct op_source_line line =
		is_address ? profile->locations.items[row->location].line : symbol->line;

	print_text(writer->out, row->key.application);
	print_text(writer->out, image->label);
	print_text(writer->out, symbol->name);
	fprintf(writer->out, "0x%" PRIx64 ",",
		op_shown_address(&image->image, is_address ? row->key.address : symbol->address));
	if (writer->options->show_lines) {
		print_text(writer->out, line.file);
		fprintf(writer->out, "%u,", line.number);
	}
}

static void print_row(const struct writer *writer, const struct op_row *row, bool is_address)
{
	const struct op_profile *profile = writer->profile;
	size_t columns = profile->columns.count;
	const struct op_amount *self = op_function_self(writer->functions, row);
	FILE *out = writer->out;

	for (size_t i = 0; i < columns; i++) {
		const struct op_column *column = &profile->columns.items[i];

		if (!row->amounts[i].count &&
		    !(op_profile_is_comparison(profile) && row->amounts[columns + i].count))
			continue;
		print_text(out, profile->events.items[column->event].event.name);
		if (profile->axis != OP_AXIS_EVENT && column->has_value)
			fprintf(out, "%d,", column->value);
		else if (profile->axis != OP_AXIS_EVENT)
			fputc(',', out);
		print_place(writer, row, is_address);
		print_amount(out, "", self[i], column);
		if (writer->options->inclusive)
			print_amount(out, ",", row->amounts[i], column);
		if (op_profile_is_comparison(profile)) {
			print_amount(out, ",", row->amounts[columns + i],
				     &profile->baseline.columns.items[i]);
			fprintf(out, ",%d", op_change_in(profile, row->amounts, i).is_noise);
		}
		fputc('\n', out);
	}
}

static int write_csv(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out, struct op_error *err)
{
	auto_function_table struct op_function_table functions = { 0 };
	const struct writer writer = { profile, options, &functions, out };

	(void)err;
	op_function_table_build(&functions, profile, op_wanted_parts(options));
	op_rows_sort(&functions.rows, profile, &options->ordering);
	if (!options->no_header)
		print_heading(&writer);
	op_each (function, &functions.rows) {
		if (!op_row_is_wanted(profile, options, function))
			continue;
		if (!options->details) {
			print_row(&writer, function, false);
			continue;
		}

		struct op_rows within = op_function_addresses(&functions, function);

		op_each (address, &within)
			print_row(&writer, address, true);
	}
	return 0;
}

const struct op_view op_csv_view = {
	.format = "csv",
	.suffixes = { ".csv" },
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TABLE_TRAITS,
	.write = write_csv,
};
