/* optop's listing of one function's source. Inlined code counts on the line of its call. */
#include "pp/model/stack.h"
#include "pp/top/table.h"

enum { CONTEXT = 5 };

struct line {
	struct {
		uint64_t file; /* the address of its pooled path */
		uint64_t number;
	} key;
	const char *path;
	uint32_t image;
	uint64_t self;
	uint64_t total;
};

struct listing {
	OP_TABLE(struct line) lines;
	const struct op_symbol *function;
};

static void add_sample(struct listing *listing, const struct op_profile *profile,
		       const struct op_profile_sample *sample,
		       const struct op_inline_frames *frames, const bool *is_chosen)
{
	size_t index = frames->count;

	while (index && !is_chosen[op_frame_function(profile, frames->items[index - 1])])
		index--;
	if (!index)
		return;

	struct op_inline_frame frame = frames->items[index - 1];
	struct op_source_line place = op_frame_line(profile, frame);
	struct line wanted = { .key = { (uintptr_t)place.file, place.number } };

	listing->function = &profile->symbols.items[op_frame_function(profile, frame)];
	if (!place.file)
		return;

	struct line *line = op_table_get(&listing->lines, &wanted.key);

	line->path = place.file;
	line->image = listing->function->key.image;
	line->total += sample->amount.weight;
	if (frame.location == sample->key.location)
		line->self += sample->amount.weight;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;

	return strcmp(a->path, b->path) ?: OP_COMPARE(a->key.number, b->key.number);
}

static struct op_shown show_share(const struct op_top_input *input, uint64_t weight)
{
	struct op_shown shown = { "" };

	if (weight)
		snprintf(shown.text, sizeof(shown.text), "%.1f", op_top_share(input, weight));
	return shown;
}

/* line is NULL if it has no samples. */
static void add_line(struct op_top_table *table, const struct op_top_input *input,
		     const struct op_source_file *file, uint64_t number, const struct line *line)
{
	struct op_top_row *row = op_top_add_row(
		table, "%7s %7s %6u  %s", show_share(input, line ? line->self : 0).text,
		show_share(input, line ? line->total : 0).text, (unsigned)number,
		op_source_text(file, (unsigned)number) ?: "");

	row->percent = line ? op_top_share(input, line->total) : 0;
	if (row->percent > table->rows.items[table->first_choice].percent)
		table->first_choice = table->rows.count - 1;
}

/* Lists the sampled lines with the source between and around them, if that can be read. */
static void add_file(struct op_top_table *table, const struct op_top_input *input,
		     const struct op_symbol *function, const struct line *line,
		     const struct line *end)
{
	bool is_new;
	const struct op_source_file *file =
		op_source_files_read(input->sources, line->path, line->image, &is_new);
	uint64_t number = line->key.number - OP_MIN(line->key.number, (uint64_t)CONTEXT);
	uint64_t last = OP_MIN(end[-1].key.number + CONTEXT, (uint64_t)file->lines.count);

	if (function->line.file == line->path && function->line.number)
		number = OP_MIN(number, (uint64_t)function->line.number);
	op_top_add_row(table, "%s%s%s", file->path, file->problem ? ": " : "", file->problem ?: "")
		->is_heading = true;
	for (; number <= last; number++) {
		bool is_sampled = line < end && line->key.number == number;

		if (number || is_sampled)
			add_line(table, input, file, number, is_sampled ? line++ : NULL);
	}
	for (; line < end; line++)
		add_line(table, input, file, line->key.number, line);
}

static char *explain_no_lines(const struct op_profile *profile, const struct op_symbol *function)
{
	if (!function)
		return op_strdup("this function has no samples in this time");

	const struct op_profile_image *image = &profile->images.items[function->key.image];

	return op_format("no source lines for it in %s%s%s", image->label,
			 image->why_no_lines ? "; " : "", image->why_no_lines ?: "");
}

void op_list_source(struct op_top_table *table, const struct op_top_input *input)
{
	const struct op_profile *profile = input->profile;
	auto_free bool *is_chosen = op_find_subject_function(input);
	auto_vector struct op_inline_frames frames = { 0 };
	struct listing listing = { 0 };
	size_t first = 0;

	op_each (sample, &profile->samples) {
		op_expand_stack(profile, sample, &frames);
		add_sample(&listing, profile, sample, &frames, is_chosen);
	}
	op_vector_sort(&listing.lines, compare_lines);
	table->heading = op_format("%7s %7s %6s", "self %", "total %", "line");
	for (size_t next = 1; listing.function && next <= listing.lines.count; next++) {
		const struct line *lines = listing.lines.items;

		if (next == listing.lines.count || lines[next].path != lines[first].path) {
			add_file(table, input, listing.function, &lines[first], &lines[next]);
			first = next;
		}
	}
	if (!listing.lines.count)
		table->message = explain_no_lines(profile, listing.function);
	op_table_deinit(&listing.lines);
}
