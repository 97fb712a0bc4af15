/* The summary's hottest lines: those of the user's own code, or without such code, any. */
#include "libutil/path.h"
#include "pp/code/own_lines.h"
#include "pp/view/summary/sheet.h"

enum { LINES_SHOWN = 3 };

static bool has_own_code(struct op_sheet *sheet)
{
	uint64_t weight = 0;

	op_each (sample, &sheet->profile->samples) {
		if (op_sheet_has(sheet, sample) &&
		    op_innermost_own_call(&sheet->own, sample).is_found)
			weight += sample->amount.weight;
	}
	return weight > sheet->total.weight / 10;
}

/* The text of a file that may have changed could mislead, so it is left out. */
static void print_line(struct op_sheet *sheet, struct op_source_files *sources,
		       const struct op_own_line *line)
{
	bool is_new;
	const struct op_source_file *file =
		op_source_files_read(sources, line->recorded_path, line->image, &is_new);
	auto_free char *text =
		op_format("%s:%u  %s", op_base_name(line->path), (unsigned)line->key.number,
			  file->problem ? "" : op_own_line_text(line, file));

	op_sheet_share(sheet, line->self, op_trim(text));
}

void op_summarize_lines(struct op_sheet *sheet)
{
	const struct op_source_search search = { 0 };
	op_auto(op_source_files_deinit) struct op_source_files sources = {
		.profile = sheet->profile, .query = sheet->options->query, .search = &search
	};
	auto_own_lines struct op_own_lines lines = { 0 };
	auto_own_code struct op_own_code all = { sheet->profile, .takes_all = true };
	bool is_own = has_own_code(sheet);

	op_own_lines_build(&lines, is_own ? &sheet->own : &all, &sources, sheet->column);
	sheet->label = "Lines";
	for (size_t i = 0; i < OP_MIN(lines.table.count, (size_t)LINES_SHOWN); i++) {
		if (op_percent(lines.table.items[i].self, sheet->total.weight) < 1)
			break;
		print_line(sheet, &sources, &lines.table.items[i]);
		sheet->has_lines = true;
	}
	if (!lines.weight && sheet->options->query->wants_lines && is_own)
		op_sheet_line(sheet,
			      "unknown: the program has no debug information; build it with -g");
}
