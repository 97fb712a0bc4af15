/* The summary shows samples by application, and by image within each. */
#include <inttypes.h>

#include "pp/analysis/threshold.h"
#include "pp/model/columns.h"
#include "pp/view/text/states.h"

enum { TITLE_WIDTH = 17, CUT_TITLE_WIDTH = 14 };

struct summary {
	const struct op_profile *profile;
	const struct op_view_options *options;
	FILE *out;
};

static void print_repeated(const struct summary *summary, const char *indent, const char *piece)
{
	fputs(indent, summary->out);
	for (size_t i = 0; i < summary->profile->columns.count; i++)
		fputs(piece, summary->out);
	fputc('\n', summary->out);
}

static void print_heading(const struct summary *summary, const char *indent)
{
	const struct op_profile *profile = summary->profile;

	if (summary->options->no_header)
		return;
	fputs(indent, summary->out);
	op_each (column, &profile->columns) {
		auto_free char *title = op_column_title(profile, profile->axis, column);
		auto_free char *fitted = strlen(title) > TITLE_WIDTH ?
						 op_format("%.*s...|", CUT_TITLE_WIDTH, title) :
						 op_format("%*s|", TITLE_WIDTH, title);

		op_print_escaped(summary->out, fitted);
	}
	fputc('\n', summary->out);
	print_repeated(summary, indent, "  samples|      %|");
	print_repeated(summary, indent, "------------------");
}

/* Percentages are of the parent row, or of everything if there is none. */
static bool print_row(const struct summary *summary, const struct op_row *row,
		      const struct op_row *parent, const char *name)
{
	const struct op_profile *profile = summary->profile;
	const struct op_amount *wholes =
		parent && !summary->options->global_percent ? parent->amounts : NULL;

	if (!op_any_column_reaches(profile, summary->options->threshold, row->amounts, wholes))
		return false;
	for (size_t i = 0; i < profile->columns.count; i++) {
		uint64_t whole = wholes ? wholes[i].weight : profile->columns.items[i].total.weight;

		fprintf(summary->out, "%s%9" PRIu64 " %s ", parent && i == 0 ? "\t" : "",
			row->amounts[i].count, op_show_percent(row->amounts[i].weight, whole).text);
	}
	op_print_escaped(summary->out, name);
	fputc('\n', summary->out);
	return true;
}

static void print_images(const struct summary *summary, const struct op_row *application,
			 struct op_rows images)
{
	const struct op_profile *profile = summary->profile;

	if (images.count == 1 &&
	    profile->images.items[images.items[0].key.image].label == application->key.application)
		return;
	op_rows_sort(&images, profile, &summary->options->ordering);
	print_heading(summary, "\t");
	op_each (image, &images)
		print_row(summary, image, application,
			  op_shown_path(summary->options,
					profile->images.items[image->key.image].label));
}

static int write_summary(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	const struct summary summary = { profile, options, out };
	auto_rows struct op_rows applications = { 0 };
	auto_rows struct op_rows images = { 0 };

	(void)err;
	op_rows_build(&applications, profile, OP_BY_APPLICATION);
	op_rows_build(&images, profile, OP_BY_APPLICATION | OP_BY_IMAGE);
	op_rows_sort(&applications, profile, &options->ordering);
	if (!options->no_header) {
		op_print_states(profile, out);
		op_print_preamble(profile, out);
	}
	print_heading(&summary, "");
	op_each (application, &applications) {
		if (print_row(&summary, application, NULL,
			      op_shown_application(profile, options, application->key.application)))
			print_images(&summary, application,
				     op_rows_within(&images, application, applications.grouping));
	}
	return 0;
}

const struct op_view op_summary_view = {
	.format = "text",
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TEXT_TRAITS | OP_FOLDS_IDLE_THREADS,
	.write = write_summary,
};
