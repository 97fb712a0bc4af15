/* What the sections of --summary share. Each prints a few lines, the first of them with a label. */
#ifndef PP_VIEW_SUMMARY_SHEET_H
#define PP_VIEW_SUMMARY_SHEET_H

#include "pp/analysis/own_code.h"
#include "pp/view/layout.h"

enum { OP_LABEL_WIDTH = 11, OP_SHARE_WIDTH = 8 };

struct op_sheet {
	const struct op_profile *profile;
	const struct op_view_options *options;
	FILE *out;
	size_t width; /* of the text after the label */
	const char *label; /* for the next line */

	size_t column;
	const struct op_event *event;
	struct op_amount total; /* of the samples that the summary is about */
	bool has_stacks;
	struct op_own_code own;

	/* Earlier sections note these for the advice. */
	bool has_lines;
	bool has_wakers;
	bool was_mostly_off_cpu;
};

/* False for other events, and for threads that never ran. */
bool op_sheet_has(const struct op_sheet *sheet, const struct op_profile_sample *sample);

/* Begins a line. */
void op_sheet_label(struct op_sheet *sheet);

/* A whole line. The text is escaped, and cut to fit. */
void op_sheet_line(struct op_sheet *sheet, const char *format, ...) OP_PRINTF(2);

/* The same for a line that starts with a share of the total. */
void op_sheet_share(struct op_sheet *sheet, uint64_t weight, const char *text);

/* Joins the items with the separator, on as many lines as they need. */
void op_sheet_list(struct op_sheet *sheet, const struct op_words *items, const char *separator);

/* The sections. */
void op_summarize_recording(struct op_sheet *sheet);
void op_summarize_time(struct op_sheet *sheet);
void op_summarize_tasks(struct op_sheet *sheet);
void op_summarize_functions(struct op_sheet *sheet, size_t most);
void op_summarize_path(struct op_sheet *sheet);
void op_summarize_lines(struct op_sheet *sheet);
void op_summarize_trust(struct op_sheet *sheet);
void op_suggest_commands(struct op_sheet *sheet);

#endif
