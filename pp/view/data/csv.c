/* CSV has a line for each column of each function or address. doc/formats.md lists the fields. */
#include <inttypes.h>
#include <math.h>

#include "libutil/escape.h"
#include "pp/analysis/change.h"
#include "pp/analysis/time_change.h"
#include "pp/model/columns.h"
#include "pp/view/filters.h"

struct writer {
	const struct op_profile *profile;
	const struct op_view_options *options;
	const struct op_function_table *functions;
	FILE *out;
	struct op_time_judge judge; /* with --compare=time */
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
	fprintf(writer->out, "%s,image,symbol,address,%ssamples,weight,percent",
		op_group_name(profile->grouped_by),
		writer->options->show_lines ? "file,line," : "");
	if (writer->options->inclusive)
		fputs(",total_samples,total_weight,total_percent", writer->out);
	if (op_profile_is_comparison(profile))
		fputs(",old_samples,old_weight,old_percent", writer->out);
	if (op_profile_is_comparison(profile) && writer->options->inclusive)
		fputs(",old_total_samples,old_total_weight,old_total_percent", writer->out);
	if (op_profile_is_comparison(profile))
		fputs(",is_noise", writer->out);
	if (writer->options->compare == OP_COMPARE_TIMES)
		fputs(",old_time,new_time,change,noise,change_percent", writer->out);
	fputc('\n', writer->out);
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

static void print_comparison(const struct writer *writer, const struct op_row *row, size_t column)
{
	const struct op_profile *profile = writer->profile;
	const struct op_column *old_column = &profile->baseline.columns.items[column];
	size_t old = op_side_column(profile, OP_OLD, column);

	print_amount(writer->out, ",", op_function_self(writer->functions, row)[old], old_column);
	if (writer->options->inclusive)
		print_amount(writer->out, ",", row->amounts[old], old_column);
	if (writer->options->compare == OP_COMPARE_SHARES) {
		fprintf(writer->out, ",%d", op_change_in(profile, row->amounts, column).is_noise);
		return;
	}

	struct op_time_change change = op_time_change_in(&writer->judge, row->amounts);

	fprintf(writer->out, ",%d,%.0f,%.0f,%.0f,%.0f,", change.is_noise, change.times[OP_OLD],
		change.times[OP_NEW], change.change, change.noise);
	if (isfinite(change.percent))
		fprintf(writer->out, "%.4f", change.percent);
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
		if (op_profile_is_comparison(profile))
			print_comparison(writer, row, i);
		fputc('\n', out);
	}
}

static int write_csv(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out, struct op_error *err)
{
	auto_function_table struct op_function_table functions = { 0 };
	struct writer writer = { profile, options, &functions, .out = out };

	(void)err;
	if (options->compare == OP_COMPARE_TIMES)
		writer.judge = op_time_judge_for(profile, 0, OP_CHANCE_IN_REPORTS);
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
