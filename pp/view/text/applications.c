/* The default view shows samples by application, and by image within each. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/analysis/threshold.h"
#include "pp/model/columns.h"
#include "pp/view/text/states.h"

enum { TITLE_WIDTH = 17, CUT_TITLE_WIDTH = 14 };

struct listing {
	const struct op_profile *profile;
	const struct op_view_options *options;
	FILE *out;
};

static void print_repeated(const struct listing *listing, const char *indent, const char *piece)
{
	fputs(indent, listing->out);
	for (size_t i = 0; i < listing->profile->columns.count; i++)
		fputs(piece, listing->out);
	fputc('\n', listing->out);
}

static void print_heading(const struct listing *listing, const char *indent)
{
	const struct op_profile *profile = listing->profile;

	if (listing->options->no_header)
		return;
	fputs(indent, listing->out);
	op_each (column, &profile->columns) {
		auto_free char *title = op_column_title(profile, profile->axis, column);
		auto_free char *fitted = strlen(title) > TITLE_WIDTH ?
						 op_format("%.*s...|", CUT_TITLE_WIDTH, title) :
						 op_format("%*s|", TITLE_WIDTH, title);

		op_print_escaped(listing->out, fitted);
	}
	fputc('\n', listing->out);
	print_repeated(listing, indent, "  samples|      %|");
	print_repeated(listing, indent, "------------------");
}

/* Percentages are of the parent row, or of everything if there is none. */
static bool print_row(const struct listing *listing, const struct op_row *row,
		      const struct op_row *parent, const char *name)
{
	const struct op_profile *profile = listing->profile;
	const struct op_amount *wholes =
		parent && !listing->options->global_percent ? parent->amounts : NULL;

	if (!op_any_column_reaches(profile, listing->options->threshold, row->amounts, wholes))
		return false;
	for (size_t i = 0; i < profile->columns.count; i++) {
		uint64_t whole = wholes ? wholes[i].weight : profile->columns.items[i].total.weight;

		fprintf(listing->out, "%s%9" PRIu64 " %s ", parent && i == 0 ? "\t" : "",
			row->amounts[i].count, op_show_percent(row->amounts[i].weight, whole).text);
	}
	op_print_escaped(listing->out, name);
	fputc('\n', listing->out);
	return true;
}

static void print_images(const struct listing *listing, const struct op_row *application,
			 struct op_rows images)
{
	const struct op_profile *profile = listing->profile;

	if (images.count == 1 &&
	    profile->images.items[images.items[0].key.image].label == application->key.application)
		return;
	op_rows_sort(&images, profile, &listing->options->ordering);
	print_heading(listing, "\t");
	op_each (image, &images)
		print_row(listing, image, application,
			  op_shown_path(listing->options,
					profile->images.items[image->key.image].label));
}

static int write_applications(const struct op_profile *profile,
			      const struct op_view_options *options, FILE *out,
			      struct op_error *err)
{
	const struct listing listing = { profile, options, out };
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
	print_heading(&listing, "");
	op_each (application, &applications) {
		if (print_row(&listing, application, NULL,
			      op_shown_application(profile, options, application->key.application)))
			print_images(&listing, application,
				     op_rows_within(&images, application, applications.grouping));
	}
	return 0;
}

const struct op_view op_applications_view = {
	.format = "text",
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TEXT_TRAITS | OP_FOLDS_IDLE_THREADS,
	.write = write_applications,
};
