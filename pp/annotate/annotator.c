#include "pp/annotate/annotator.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/analysis/threshold.h"
#include "pp/view/layout.h"

enum { COUNTS_WIDTH = 14, MISSING_SOURCES_SHOWN = 8 };

const char *op_heat_colour(double percent)
{
	if (percent >= 5)
		return "\033[1;31m";
	return percent >= 0.5 ? "\033[33m" : NULL;
}

void op_annotator_heading(const struct op_annotator *annotator)
{
	const struct op_annotate_request *request = annotator->request;
	auto_words struct op_words preamble = { 0 };
	auto_free char *included = op_words_join(&request->include_files, ",");
	auto_free char *excluded = op_words_join(&request->exclude_files, ",");
	auto_free char *filter =
		op_format("Output files matching %s%s%s", *included ? included : "*",
			  *excluded ? ", but not " : "", excluded);

	fputs("/* \n * Command line: ", annotator->out);
	op_print_escaped(annotator->out, request->command_line);
	fputs(" \n * \n * Interpretation of command line:\n", annotator->out);
	if (request->assembly) {
		fputs(" * Output annotated assembly listing with samples\n", annotator->out);
	} else {
		fputs(" * Output annotated source file with samples\n * ", annotator->out);
		op_print_escaped(annotator->out,
				 *included || *excluded ? filter : "Output all files");
		fputc('\n', annotator->out);
	}
	if (request->threshold > 0)
		fprintf(annotator->out, " * Output only %s with %g%% of the samples or more\n",
			request->assembly ? "functions" : "files", request->threshold);
	fputs(" * \n", annotator->out);
	op_preamble_lines(annotator->profile, &preamble);
	op_each (line, &preamble) {
		fputs(" * ", annotator->out);
		op_print_escaped(annotator->out, *line);
		fputc('\n', annotator->out);
	}
	fputs(" */\n", annotator->out);
}

void op_annotator_counts(const struct op_annotator *annotator, const struct op_amount *amounts)
{
	op_each (column, &annotator->profile->columns) {
		/* OProfile would let a count of six digits run into the column before. */
		bool is_crowded =
			column != annotator->profile->columns.items && amounts->count > 99999;

		fprintf(annotator->out, "%s%6" PRIu64 " %s", is_crowded ? " " : "", amounts->count,
			op_show_percent(amounts->weight, column->total.weight).text);
		amounts++;
	}
}

static const char *colour_of(const struct op_annotator *annotator, const struct op_amount *amounts)
{
	const struct op_profile *profile = annotator->profile;

	double largest = 0;

	for (size_t i = 0; annotator->is_coloured && amounts && i < profile->columns.count; i++)
		largest = OP_MAX(largest, op_percent(amounts[i].weight,
						     profile->columns.items[i].total.weight));
	return op_heat_colour(largest);
}

void op_annotator_begin_line(const struct op_annotator *annotator, const struct op_amount *amounts)
{
	size_t columns = annotator->profile->columns.count;

	fputs_unlocked(colour_of(annotator, amounts) ?: "", annotator->out);
	if (amounts)
		op_annotator_counts(annotator, amounts);
	for (size_t spaces = 2 * columns - 1 + (amounts ? 0 : columns * COUNTS_WIDTH); spaces;
	     spaces--)
		putc_unlocked(' ', annotator->out);
	putc_unlocked(':', annotator->out);
}

void op_annotator_text(const struct op_annotator *annotator, const char *text)
{
	if (annotator->is_terminal)
		op_print_escaped_with_tabs(annotator->out, text);
	else
		fputs_unlocked(text, annotator->out);
}

void op_annotator_total(const struct op_annotator *annotator, const char *name,
			const struct op_amount *amounts)
{
	fputs(" /* ", annotator->out);
	op_print_escaped(annotator->out, name);
	fputs(" total: ", annotator->out);
	op_annotator_counts(annotator, amounts);
	fputs(" */", annotator->out);
}

void op_annotator_end_colour(const struct op_annotator *annotator, const struct op_amount *amounts)
{
	if (colour_of(annotator, amounts))
		fputs_unlocked("\033[m", annotator->out);
}

void op_annotator_end_line(const struct op_annotator *annotator, const struct op_amount *amounts)
{
	op_annotator_end_colour(annotator, amounts);
	putc_unlocked('\n', annotator->out);
}

void op_annotator_remark(const struct op_annotator *annotator, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	op_annotator_begin_line(annotator, NULL);
	op_print_escaped(annotator->out, text);
	op_annotator_end_line(annotator, NULL);
}

bool op_annotator_reaches_threshold(const struct op_annotator *annotator,
				    const struct op_amount *amounts)
{
	return op_any_column_reaches(annotator->profile, annotator->request->threshold, amounts,
				     NULL);
}

const struct op_source_file *op_annotator_read_source(struct op_annotator *annotator,
						      const char *path, uint32_t image)
{
	struct op_error fault;
	bool is_new;
	const struct op_source_file *file =
		op_source_files_read(&annotator->sources, path, image, &is_new);

	/*
	 * After an I/O fault the whole report fails, and the file may well be there. So do not
	 * warn.
	 */
	if (is_new && file->problem && op_check_io_faults(&fault) == 0 &&
	    (file->found || annotator->missing_sources++ < MISSING_SOURCES_SHOWN))
		op_log("warning: the source %s: %s", file->path, file->problem);
	return file;
}

void op_annotator_finish(const struct op_annotator *annotator)
{
	if (annotator->missing_sources > MISSING_SOURCES_SHOWN)
		op_log("warning: %zu more source files were not found",
		       annotator->missing_sources - MISSING_SOURCES_SHOWN);
	if (annotator->missing_sources)
		op_log("say where the sources are now with --search-dirs=DIR, and where they were "
		       "built with --base-dirs=DIR");
}
