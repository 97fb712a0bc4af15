#include "pp/code/own_lines.h"

struct known_path {
	uint64_t key; /* the address of the recorded path */
	const char *normal;
};

struct builder {
	struct op_own_lines *lines;
	struct op_own_code *own;
	struct op_source_files *sources;
	OP_TABLE(struct known_path) paths;
	struct op_inline_frames frames;
};

/* Returns NULL if the frame has no line. */
static struct op_own_line *line_of(struct builder *builder, struct op_inline_frame frame)
{
	const struct op_profile *profile = builder->own->profile;
	struct op_source_line place = op_frame_line(profile, frame);

	if (!place.file || !place.number)
		return NULL;

	struct known_path *path =
		op_table_get(&builder->paths, &(uint64_t){ (uintptr_t)place.file });

	path->normal = path->normal ?: op_source_files_path(builder->sources, place.file);

	struct op_own_line wanted = { .key = { (uintptr_t)path->normal, place.number } };
	struct op_own_line *line = op_table_get(&builder->lines->table, &wanted.key);

	line->path = path->normal;
	line->recorded_path = place.file;
	line->image = profile->locations.items[frame.location].key.image;
	return line;
}

static void add_to_totals(struct builder *builder, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = builder->own->profile;
	size_t mark = (size_t)(sample - profile->samples.items) + 1;

	op_expand_stack(profile, sample, &builder->frames);
	op_each (frame, &builder->frames) {
		struct op_own_line *line =
			op_is_own_frame(builder->own, *frame) ? line_of(builder, *frame) : NULL;

		if (line && line->last_sample != mark) {
			line->total += sample->amount.weight;
			line->last_sample = mark;
		}
	}
}

static void add_sample(struct builder *builder, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = builder->own->profile;
	struct op_own_call call = op_innermost_own_call(builder->own, sample);
	struct op_own_line *line = call.is_found ? line_of(builder, call.frame) : NULL;
	uint64_t weight = sample->amount.weight;

	if (line) {
		line->self += weight;
		builder->lines->weight += weight;
		if (call.callee != OP_NO_SYMBOL)
			op_ranking_add(&line->callees, call.callee, weight);
	} else {
		op_ranking_add(&builder->lines->elsewhere,
			       op_sample_symbol(profile, sample)->counts_as, weight);
	}
	add_to_totals(builder, sample);
}

static int compare_lines(const void *left, const void *right)
{
	const struct op_own_line *a = left;
	const struct op_own_line *b = right;

	if (a->self != b->self)
		return OP_COMPARE(b->self, a->self);
	return strcmp(a->path, b->path) ?: OP_COMPARE(a->key.number, b->key.number);
}

void op_own_lines_build(struct op_own_lines *lines, struct op_own_code *own,
			struct op_source_files *sources, size_t column)
{
	struct builder builder = { lines, own, .sources = sources };

	op_each (sample, &own->profile->samples) {
		if (op_sample_origin(own->profile, sample)->column == column)
			add_sample(&builder, sample);
	}
	op_vector_sort(&lines->table, compare_lines);
	op_ranking_sort(&lines->elsewhere);
	op_table_deinit(&builder.paths);
	op_vector_deinit(&builder.frames);
}

void op_own_lines_deinit(struct op_own_lines *lines)
{
	op_each (line, &lines->table)
		op_ranking_deinit(&line->callees);
	op_table_deinit(&lines->table);
	op_ranking_deinit(&lines->elsewhere);
}

uint32_t op_main_callee(struct op_own_line *line)
{
	struct op_ranked callee = op_ranking_heaviest(&line->callees);

	return callee.weight > line->self / 2 ? (uint32_t)callee.key : OP_NO_SYMBOL;
}

const char *op_own_line_text(const struct op_own_line *line, const struct op_source_file *file)
{
	const char *text = op_source_text(file, (unsigned)line->key.number) ?: "";

	return text + strspn(text, " \t");
}
