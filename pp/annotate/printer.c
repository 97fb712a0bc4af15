#include "pp/annotate/printer.h"

#include <inttypes.h>

#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/analysis/threshold.h"
#include "pp/view/layout.h"

enum { COUNTS_WIDTH = 14, MISSING_SOURCES_SHOWN = 8 };

/* From these shares of all samples on, in percent. */
static const struct {
	double share;
	const char *code;
} colours[] = { { 5, "\033[1;31m" }, { 0.5, "\033[33m" } };

void op_page_heading(const struct op_page *page)
{
	const struct op_annotate_request *request = page->request;
	auto_words struct op_words preamble = { 0 };
	auto_free char *included = op_words_join(&request->include_files, ",");
	auto_free char *excluded = op_words_join(&request->exclude_files, ",");
	auto_free char *filter =
		op_format("Output files matching %s%s%s", *included ? included : "*",
			  *excluded ? ", but not " : "", excluded);

	fputs("/* \n * Command line: ", page->out);
	op_print_escaped(page->out, request->command_line);
	fputs(" \n * \n * Interpretation of command line:\n", page->out);
	if (request->assembly) {
		fputs(" * Output annotated assembly listing with samples\n", page->out);
	} else {
		fputs(" * Output annotated source file with samples\n * ", page->out);
		op_print_escaped(page->out, *included || *excluded ? filter : "Output all files");
		fputc('\n', page->out);
	}
	if (request->threshold > 0)
		fprintf(page->out, " * Output only %s with %g%% of the samples or more\n",
			request->assembly ? "functions" : "files", request->threshold);
	fputs(" * \n", page->out);
	op_preamble_lines(page->profile, &preamble);
	op_each (line, &preamble) {
		fputs(" * ", page->out);
		op_print_escaped(page->out, *line);
		fputc('\n', page->out);
	}
	fputs(" */\n", page->out);
}

void op_page_counts(const struct op_page *page, const struct op_amount *amounts)
{
	op_each (column, &page->profile->columns) {
		/* OProfile would let a count of six digits run into the column before. */
		bool is_crowded = column != page->profile->columns.items && amounts->count > 99999;

		fprintf(page->out, "%s%6" PRIu64 " %s", is_crowded ? " " : "", amounts->count,
			op_show_percent(amounts->weight, column->total.weight).text);
		amounts++;
	}
}

static const char *colour_of(const struct op_page *page, const struct op_amount *amounts)
{
	const struct op_profile *profile = page->profile;

	for (size_t i = 0; page->is_coloured && amounts && i < OP_COUNT_OF(colours); i++) {
		for (size_t column = 0; column < profile->columns.count; column++) {
			if (op_percent(amounts[column].weight,
				       profile->columns.items[column].total.weight) >=
			    colours[i].share)
				return colours[i].code;
		}
	}
	return NULL;
}

void op_page_begin_line(const struct op_page *page, const struct op_amount *amounts)
{
	size_t columns = page->profile->columns.count;

	fputs_unlocked(colour_of(page, amounts) ?: "", page->out);
	if (amounts)
		op_page_counts(page, amounts);
	for (size_t spaces = 2 * columns - 1 + (amounts ? 0 : columns * COUNTS_WIDTH); spaces;
	     spaces--)
		putc_unlocked(' ', page->out);
	putc_unlocked(':', page->out);
}

void op_page_text(const struct op_page *page, const char *text)
{
	if (page->is_terminal)
		op_print_escaped_with_tabs(page->out, text);
	else
		fputs_unlocked(text, page->out);
}

void op_page_total(const struct op_page *page, const char *name, const struct op_amount *amounts)
{
	fputs(" /* ", page->out);
	op_print_escaped(page->out, name);
	fputs(" total: ", page->out);
	op_page_counts(page, amounts);
	fputs(" */", page->out);
}

void op_page_end_colour(const struct op_page *page, const struct op_amount *amounts)
{
	if (colour_of(page, amounts))
		fputs_unlocked("\033[m", page->out);
}

void op_page_end_line(const struct op_page *page, const struct op_amount *amounts)
{
	op_page_end_colour(page, amounts);
	putc_unlocked('\n', page->out);
}

void op_page_remark(const struct op_page *page, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	op_page_begin_line(page, NULL);
	op_print_escaped(page->out, text);
	op_page_end_line(page, NULL);
}

bool op_page_reaches_threshold(const struct op_page *page, const struct op_amount *amounts)
{
	return op_any_column_reaches(page->profile, page->request->threshold, amounts, NULL);
}

const struct op_source_file *op_page_read_source(struct op_page *page, const char *path,
						 uint32_t image)
{
	struct op_error fault;
	bool is_new;
	const struct op_source_file *file = op_sources_read(&page->sources, path, image, &is_new);

	/* Such a fault fails the whole report, and says nothing about this file. */
	if (is_new && file->problem && op_check_io_faults(&fault) == 0 &&
	    (file->found || page->missing_sources++ < MISSING_SOURCES_SHOWN))
		op_log("warning: the source %s: %s", file->path, file->problem);
	return file;
}

void op_page_finish(const struct op_page *page)
{
	if (page->missing_sources > MISSING_SOURCES_SHOWN)
		op_log("warning: %zu more source files were not found",
		       page->missing_sources - MISSING_SOURCES_SHOWN);
	if (page->missing_sources)
		op_log("say where the sources are now with --search-dirs=DIR, and where they were "
		       "built with --base-dirs=DIR");
}
