#include "pp/annotate/own_source.h"

#include "libutil/escape.h"
#include "libutil/path.h"
#include "libutil/terminal.h"
#include "pp/code/own_lines.h"
#include "pp/model/columns.h"
#include "pp/view/layout.h"

enum { HOTTEST_SHOWN = 10, OTHERS_SHOWN = 5, USUAL_CONTEXT = 3, MARGIN_WIDTH = 16 };

/* A line below this shows its share only if it is near one that is above. */
#define NOTABLE_PERCENT 0.1

#define BOLD "\033[1m"
#define FAINT "\033[2m"

struct listing {
	struct op_annotator *annotator;
	const struct op_profile *profile;
	uint64_t total;
	struct op_own_lines lines;
};

struct file_lines {
	OP_VECTOR_FIELDS(const struct op_own_line *);
};

static void print_styled(const struct listing *listing, const char *style, const char *text)
{
	const struct op_annotator *annotator = listing->annotator;
	bool is_styled = style && annotator->is_coloured;

	fputs(is_styled ? style : "", annotator->out);
	op_print_escaped_with_tabs(annotator->out, text);
	fputs(is_styled ? "\033[m" : "", annotator->out);
}

OP_PRINTF(3)
static void print_line(const struct listing *listing, const char *style, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	print_styled(listing, style, text);
	fputc('\n', listing->annotator->out);
}

static double percent_of(const struct listing *listing, uint64_t weight)
{
	return op_percent(weight, listing->total);
}

static const struct op_source_file *file_of(const struct listing *listing,
					    const struct op_own_line *line)
{
	return op_annotator_read_source(listing->annotator, line->recorded_path, line->image);
}

/* The library's function follows the text, or if there is no room, it goes below. */
static void print_hot_line(const struct listing *listing, struct op_own_line *line, int place_width)
{
	const struct op_profile *profile = listing->profile;
	size_t width = listing->annotator->width;
	uint32_t callee = op_main_callee(line);
	auto_free char *place =
		op_format("%s:%u", op_base_name(line->path), (unsigned)line->key.number);
	auto_free char *margin =
		op_format("%6.1f%%  %-*s  ", percent_of(listing, line->self), place_width, place);
	auto_free char *text =
		op_format("%s%s", margin, op_own_line_text(line, file_of(listing, line)));
	auto_free char *fitted = op_fit_text(text, width, OP_CUT_END);

	print_styled(listing, op_heat_colour(percent_of(listing, line->self)), fitted);
	if (callee == OP_NO_SYMBOL) {
		fputc('\n', listing->annotator->out);
		return;
	}

	auto_free char *name = op_frame_name(profile, &profile->symbols.items[callee]);
	bool has_room = op_text_width(fitted) + strlen("  in ") + op_text_width(name) <= width;
	auto_free char *note =
		op_format("%*s  in %s", has_room ? 0 : (int)op_text_width(margin), "", name);
	auto_free char *fitted_note = op_fit_text(note, width, OP_CUT_END);

	if (!has_room)
		fputc('\n', listing->annotator->out);
	print_line(listing, FAINT, "%s", fitted_note);
}

static void print_hottest(const struct listing *listing, const struct op_event *event)
{
	struct op_own_line *lines = listing->lines.table.items;
	size_t count = 0;
	size_t longest_name = 0;

	while (count < OP_MIN(listing->lines.table.count, (size_t)HOTTEST_SHOWN) &&
	       percent_of(listing, lines[count].self) >= NOTABLE_PERCENT) {
		/* Any warning about the file then comes before the list. */
		file_of(listing, &lines[count]);
		longest_name = OP_MAX(longest_name, strlen(op_base_name(lines[count].path)));
		count++;
	}
	print_line(listing, BOLD, "Hottest lines of your own code, as shares of %s (%s)",
		   op_show_weight(event, (double)listing->total).text, event->name);
	print_line(listing, FAINT, "Library code counts on the line that %s it.",
		   op_profile_has_stacks(listing->profile) ? "calls or inlines" : "inlines");
	for (size_t i = 0; i < count; i++)
		print_hot_line(listing, &lines[i], (int)(longest_name + strlen(":9999")));
}

static void print_elsewhere(const struct listing *listing)
{
	const struct op_profile *profile = listing->profile;
	const struct op_ranking *functions = &listing->lines.elsewhere;
	double percent = percent_of(listing, listing->total - listing->lines.weight);

	if (percent < 10 * NOTABLE_PERCENT)
		return;
	fputc('\n', listing->annotator->out);
	print_line(listing, BOLD, "%.1f%% is on none of your lines%s", percent,
		   op_profile_has_stacks(profile) ? "" : "; operf -g would find its callers");
	for (size_t i = 0; i < OP_MIN(functions->table.count, (size_t)OTHERS_SHOWN); i++) {
		const struct op_ranked *function = &functions->table.items[i];
		auto_free char *name =
			op_frame_name(profile, &profile->symbols.items[function->key]);
		auto_free char *text =
			op_format("%6.1f%%  %s", percent_of(listing, function->weight), name);
		auto_free char *fitted = op_fit_text(text, listing->annotator->width, OP_CUT_END);

		if (percent_of(listing, function->weight) >= 10 * NOTABLE_PERCENT)
			print_line(listing, NULL, "%s", fitted);
	}
}

static struct op_shown show_share(const struct listing *listing, uint64_t weight)
{
	struct op_shown shown = { "" };

	if (weight)
		snprintf(shown.text, sizeof(shown.text), "%.1f%%", percent_of(listing, weight));
	return shown;
}

/* The text begins at a tab stop. line is NULL if it has no samples. */
static void print_source_line(const struct listing *listing, const struct op_source_file *file,
			      unsigned number, const struct op_own_line *line)
{
	print_line(listing, line ? op_heat_colour(percent_of(listing, line->self)) : NULL,
		   "%7s %7s %6u  %s", show_share(listing, line ? line->self : 0).text,
		   show_share(listing, line ? line->total : 0).text, number,
		   op_source_text(file, number) ?: "");
}

static int compare_numbers(const void *left, const void *right)
{
	return OP_COMPARE((*(const struct op_own_line *const *)left)->key.number,
			  (*(const struct op_own_line *const *)right)->key.number);
}

static void print_excerpts(const struct listing *listing, const struct file_lines *lines)
{
	const struct op_annotate_request *request = listing->annotator->request;
	const struct op_source_file *file = file_of(listing, lines->items[0]);
	uint64_t context = request->has_context ? request->context : USUAL_CONTEXT;
	size_t sampled = 0;
	uint64_t next = 0;

	op_each (line, lines) {
		uint64_t middle = (*line)->key.number;
		bool has_text = middle <= file->lines.count;
		uint64_t first = has_text ? middle - OP_MIN(context, middle - 1) : middle;
		uint64_t last =
			has_text ? OP_MIN(middle + context, (uint64_t)file->lines.count) : middle;

		if (percent_of(listing, (*line)->total) < NOTABLE_PERCENT)
			continue;
		if (next && first > next)
			print_line(listing, FAINT, "%*s   ...", MARGIN_WIDTH, "");
		for (next = OP_MAX(next, first); next <= last; next++) {
			while (sampled + 1 < lines->count &&
			       lines->items[sampled]->key.number < next)
				sampled++;
			print_source_line(listing, file, (unsigned)next,
					  lines->items[sampled]->key.number == next ?
						  lines->items[sampled] :
						  NULL);
		}
	}
}

static void print_file(const struct listing *listing, const struct op_ranked *file)
{
	auto_vector struct file_lines lines = { 0 };
	bool is_notable = false;

	op_each (line, &listing->lines.table) {
		if (line->key.file != file->key)
			continue;
		op_vector_push(&lines, line);
		is_notable |= percent_of(listing, line->total) >= NOTABLE_PERCENT;
	}
	if (!is_notable ||
	    percent_of(listing, file->weight) < listing->annotator->request->threshold)
		return;
	op_vector_sort(&lines, compare_numbers);
	fputc('\n', listing->annotator->out);
	print_line(listing, BOLD, "%s: %.1f%%", lines.items[0]->path,
		   percent_of(listing, file->weight));
	print_line(listing, FAINT, "%7s %7s %6s", "self", "total", "line");
	print_excerpts(listing, &lines);
}

static void print_listing(const struct listing *listing, const struct op_event *event)
{
	auto_ranking struct op_ranking files = { 0 };

	print_hottest(listing, event);
	print_elsewhere(listing);
	op_each (line, &listing->lines.table)
		op_ranking_add(&files, line->key.file, line->self);
	op_ranking_sort(&files);
	op_each (file, &files.table)
		print_file(listing, file);
	fputc('\n', listing->annotator->out);
	print_line(listing, FAINT,
		   "total includes your own functions that the line calls or inlines.");
	print_line(listing, FAINT, "--own-code=off lists whole files, those of libraries too.");
}

bool op_has_own_source(const struct op_profile *profile)
{
	size_t column = op_main_column(profile);
	auto_own_code struct op_own_code own = { 0 };
	uint64_t weight = 0;

	op_own_code_init(&own, profile);
	op_each (sample, &profile->samples) {
		struct op_own_call call = op_innermost_own_call(&own, sample);

		if (op_sample_origin(profile, sample)->column == column && call.is_found &&
		    op_frame_line(profile, call.frame).file)
			weight += sample->amount.weight;
	}
	return op_percent(weight, profile->columns.items[column].total.weight) >= 1;
}

void op_annotate_own_source(struct op_annotator *annotator)
{
	const struct op_profile *profile = annotator->profile;
	size_t column = op_main_column(profile);
	const struct op_column *shown = &profile->columns.items[column];
	struct listing listing = { annotator, profile, .total = shown->total.weight };
	auto_own_code struct op_own_code own = { 0 };

	op_own_code_init(&own, profile);
	op_own_lines_build(&listing.lines, &own, &annotator->sources, column);
	print_listing(&listing, &profile->events.items[shown->event].event);
	op_own_lines_deinit(&listing.lines);
}
