/* --summary answers the first questions about a profile on one screen. */
#include "libutil/terminal.h"
#include "pp/model/columns.h"
#include "pp/view/summary/sheet.h"

enum { FUNCTIONS_SHOWN = 5, FUNCTIONS_IN_BRIEF = 3, NARROWEST = 60, WIDEST = 132 };

static void sheet_init(struct op_sheet *sheet, const struct op_profile *profile,
		       const struct op_view_options *options, FILE *out)
{
	size_t column = op_main_column(profile);
	size_t width = OP_MIN(OP_MAX(op_terminal_width(out), (size_t)NARROWEST), (size_t)WIDEST);

	*sheet = (struct op_sheet){
		.profile = profile,
		.options = options,
		.out = out,
		.width = width - OP_LABEL_WIDTH,
		.column = column,
		.event = &profile->events.items[profile->columns.items[column].event].event,
		.has_stacks = op_profile_has_stacks(profile),
	};
	op_own_code_init(&sheet->own, profile);
	op_each (sample, &profile->samples) {
		if (op_sheet_has(sheet, sample))
			op_amount_add(&sheet->total, sample->amount);
	}
}

static int write_summary(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	struct op_sheet sheet;

	(void)err;
	sheet_init(&sheet, profile, options, out);
	if (options->is_brief) {
		op_summarize_time(&sheet);
		op_summarize_functions(&sheet, FUNCTIONS_IN_BRIEF);
	} else {
		op_summarize_recording(&sheet);
		op_summarize_time(&sheet);
		op_summarize_tasks(&sheet);
		op_summarize_functions(&sheet, FUNCTIONS_SHOWN);
		op_summarize_path(&sheet);
		op_summarize_lines(&sheet);
		op_summarize_trust(&sheet);
		op_suggest_commands(&sheet);
	}
	op_own_code_deinit(&sheet.own);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->summary;
}

const struct op_view op_summary_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_IS_TEXT | OP_FOLDS_IDLE_THREADS | OP_SHOWS_THREADS | OP_SHOWS_STACKS |
		  OP_SHOWS_LINES | OP_SHOWS_WAKERS,
	.write = write_summary,
};
