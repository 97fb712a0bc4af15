#include "pp/view/summary/sheet.h"

#include "libutil/terminal.h"
#include "pp/model/labels.h"

bool op_sheet_has(const struct op_sheet *sheet, const struct op_profile_sample *sample)
{
	return op_sample_origin(sheet->profile, sample)->column == sheet->column &&
	       !op_is_of_idle_thread(sheet->profile, sample);
}

void op_sheet_label(struct op_sheet *sheet)
{
	fprintf(sheet->out, "%-*s", OP_LABEL_WIDTH, sheet->label);
	sheet->label = "";
}

void op_sheet_line(struct op_sheet *sheet, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);
	auto_free char *fitted = op_fit_text(text, sheet->width, OP_CUT_END);

	op_sheet_label(sheet);
	fprintf(sheet->out, "%s\n", fitted);
}

void op_sheet_share(struct op_sheet *sheet, uint64_t weight, const char *text)
{
	op_sheet_line(sheet, "%5.1f%%  %s", op_percent(weight, sheet->total.weight), text);
}

void op_sheet_list(struct op_sheet *sheet, const struct op_words *items, const char *separator)
{
	auto_free char *line = NULL;

	op_each (item, items) {
		char *longer =
			line ? op_format("%s%s%s", line, separator, *item) : op_strdup(*item);

		if (line && op_text_width(longer) > sheet->width) {
			op_sheet_line(sheet, "%s", line);
			op_replace_string(&longer, *item);
		}
		free(line);
		line = longer;
	}
	if (line)
		op_sheet_line(sheet, "%s", line);
}
