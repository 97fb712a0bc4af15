#include "pp/view/page/code.h"

#include <inttypes.h>

#include "libutil/json.h"
#include "libutil/progress.h"
#include "pp/code/listing.h"
#include "pp/code/source_files.h"
#include "pp/names/kinds.h"
#include "pp/query/finder.h"

enum {
	MOST_BODIES = 100,
	LONGEST_WHOLE_LISTING = 400,
	INSTRUCTIONS_AROUND = 8,

	/* listing.js shows 3 lines on each side of a sampled one, and fills gaps of up to 12. */
	LINES_AROUND = 3 + 12 / 2,
};

struct file {
	uint64_t key; /* the address of its pooled path */
	const char *recorded;
	uint32_t image;
	OP_VECTOR(unsigned) hot_lines;
};

struct place {
	int32_t file;
	unsigned line;
	int32_t listing;
	int32_t instruction;
};

struct op_html_code {
	const struct op_profile *profile;
	struct op_source_search search;
	struct op_source_files sources;
	OP_TABLE(struct file) files;
	OP_VECTOR(struct place) places;
	uint32_t *place_of; /* for each location, its index in places plus one, or 0 */
	char **why_no_code; /* by image */
	struct op_buffer listings;
	int32_t listing_count;
};

static int32_t add_file(struct op_html_code *code, struct op_source_line line, uint32_t image,
			bool is_hot)
{
	if (!line.file)
		return -1;

	const char *path = op_source_files_path(&code->sources, line.file);
	uint64_t key = (uintptr_t)path;
	struct file *file = op_table_get(&code->files, &key);

	if (is_hot) {
		file->image = image;
		file->recorded = line.file;
		op_vector_push(&file->hot_lines, line.number);
	}
	file->recorded = file->recorded ?: path;
	return (int32_t)(file - code->files.items);
}

static bool is_shown(const struct op_disassembly *listing, size_t index)
{
	size_t count = listing->instructions.count;
	size_t end = OP_MIN(index + INSTRUCTIONS_AROUND + 1, count);

	for (size_t i = index - OP_MIN(index, (size_t)INSTRUCTIONS_AROUND); i < end; i++) {
		if (listing->instructions.items[i].spot_count || count <= LONGEST_WHOLE_LISTING)
			return true;
	}
	return false;
}

static void add_places(struct op_html_code *code, const struct op_body *body,
		       const struct op_listed_instruction *instruction, int32_t listing,
		       int32_t row)
{
	for (size_t i = 0; i < instruction->spot_count; i++) {
		uint32_t location = instruction->spots[i].location;
		struct op_source_line line = code->profile->locations.items[location].line;

		op_vector_push(&code->places,
			       ((struct place){ add_file(code, line, body->image, true),
						line.number, listing, row }));
		code->place_of[location] = (uint32_t)code->places.count;
	}
}

enum { ADDRESSES, TEXTS, FILES, LINES, LISTING_ARRAYS };

/* If the instruction is NULL, the row marks a gap in the listing. */
static void put_row(struct op_html_code *code, const struct op_body *body,
		    const struct op_disassembly *listing,
		    const struct op_listed_instruction *instruction,
		    struct op_buffer arrays[LISTING_ARRAYS])
{
	const struct op_image *image = &code->profile->images.items[body->image].image;
	struct op_source_line line = instruction ? instruction->line : (struct op_source_line){ 0 };
	auto_free char *address =
		instruction ? op_format("%" PRIx64, op_shown_address(image, instruction->address)) :
			      NULL;

	op_json_string(&arrays[ADDRESSES], NULL, address ?: "⋮");
	op_json_string(&arrays[TEXTS], NULL,
		       instruction ? op_instruction_text(listing, instruction) : "");
	op_json_integer(&arrays[FILES], NULL, add_file(code, line, body->image, false));
	op_json_count(&arrays[LINES], NULL, line.number);
}

static void add_body(struct op_html_code *code, struct op_lister *lister,
		     const struct op_body *body)
{
	static const char *const keys[LISTING_ARRAYS] = { "address", "text", "file", "line" };
	const struct op_symbol *symbol = &code->profile->symbols.items[body->symbol];
	auto_disassembly struct op_disassembly listing = { 0 };
	struct op_buffer arrays[LISTING_ARRAYS] = { 0 };
	int32_t rows = 0;

	op_lister_list(lister, body, &listing);
	add_file(code, symbol->line, body->image, true);
	if (listing.why_no_code)
		op_replace_string(&code->why_no_code[body->image], listing.why_no_code);
	for (size_t i = 0; i < listing.instructions.count; i++) {
		const struct op_listed_instruction *instruction = &listing.instructions.items[i];

		add_places(code, body, instruction, listing.why_no_code ? -1 : code->listing_count,
			   rows);
		if (is_shown(&listing, i) || i == 0 || is_shown(&listing, i - 1)) {
			put_row(code, body, &listing, is_shown(&listing, i) ? instruction : NULL,
				arrays);
			rows++;
		}
	}
	op_json_open(&code->listings, NULL, '{');
	op_json_string(&code->listings, "name", symbol->name);
	for (size_t i = 0; i < LISTING_ARRAYS; i++)
		op_json_take_array(&code->listings, keys[i], &arrays[i]);
	op_json_close(&code->listings, '}');
	code->listing_count++;
}

/* Returns the body's largest share of any event, in percent. */
static double heat_of(const struct op_profile *profile, const struct op_body *body)
{
	double heat = 0;

	for (size_t i = 0; i < profile->columns.count; i++)
		heat = OP_MAX(heat, op_percent(body->amounts[i].weight,
					       profile->columns.items[i].total.weight));
	return heat;
}

struct ranked_body {
	double heat;
	size_t index;
};

static int compare_heats(const void *left, const void *right)
{
	const struct ranked_body *a = left;
	const struct ranked_body *b = right;

	return OP_COMPARE(b->heat, a->heat) ?: OP_COMPARE(a->index, b->index);
}

static int compare_indexes(const void *left, const void *right)
{
	return OP_COMPARE(((const struct ranked_body *)left)->index,
			  ((const struct ranked_body *)right)->index);
}

static void add_hot_bodies(struct op_html_code *code, const struct op_query *query)
{
	const struct op_profile *profile = code->profile;
	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };
	auto_vector OP_VECTOR(struct ranked_body) hot = { 0 };
	auto_bodies struct op_bodies bodies = { 0 };
	struct op_lister *lister = NULL;

	op_bodies_build(&bodies, profile);
	for (size_t i = 0; i < bodies.count; i++) {
		if (!profile->symbols.items[bodies.items[i].symbol].is_excluded &&
		    profile->images.items[bodies.items[i].image].image.kind != OP_IMAGE_SCRIPT)
			op_vector_push(&hot, ((struct ranked_body){
						     heat_of(profile, &bodies.items[i]), i }));
	}
	op_vector_sort(&hot, compare_heats);
	hot.count = OP_MIN(hot.count, (size_t)MOST_BODIES);

	/* Restore the order by image, so that each image is opened only once. */
	op_vector_sort(&hot, compare_indexes);
	op_each (ranked, &hot) {
		const struct op_body *body = &bodies.items[ranked->index];

		if (!lister || bodies.items[ranked[-1].index].image != body->image) {
			op_progress("disassembling %s", profile->images.items[body->image].label);
			op_lister_destroy(lister);
			lister = op_lister_create(profile, &finder, body->image, NULL);
		}
		add_body(code, lister, body);
	}
	op_lister_destroy(lister);
}

static void note_scripts(struct op_html_code *code)
{
	for (size_t i = 0; i < code->profile->images.count; i++) {
		const struct op_profile_image *image = &code->profile->images.items[i];

		if (image->image.kind == OP_IMAGE_SCRIPT)
			op_replace_string(&code->why_no_code[i],
					  op_naming_kind_of(image)->why_no_code);
	}
}

struct op_html_code *op_html_code_create(const struct op_profile *profile,
					 const struct op_view_options *options)
{
	struct op_html_code *code = op_new(struct op_html_code);

	code->profile = profile;
	code->sources = (struct op_source_files){ .profile = profile,
						  .query = options->query,
						  .search = &code->search };
	code->place_of = op_alloc(profile->locations.count, sizeof(*code->place_of));
	code->why_no_code = op_alloc(profile->images.count, sizeof(*code->why_no_code));
	if (!options->no_source) {
		add_hot_bodies(code, options->query);
		note_scripts(code);
	}
	return code;
}

void op_html_code_destroy(struct op_html_code *code)
{
	op_each (file, &code->files)
		op_vector_deinit(&file->hot_lines);
	for (size_t i = 0; i < code->profile->images.count; i++)
		free(code->why_no_code[i]);
	op_source_files_deinit(&code->sources);
	op_table_deinit(&code->files);
	op_vector_deinit(&code->places);
	op_buffer_deinit(&code->listings);
	free(code->place_of);
	free(code->why_no_code);
	free(code);
}

int32_t op_html_code_location(const struct op_html_code *code, uint32_t location)
{
	return (int32_t)code->place_of[location] - 1;
}

int32_t op_html_code_show_line(struct op_html_code *code, struct op_source_line line,
			       uint32_t image)
{
	return add_file(code, line, image, true);
}

int32_t op_html_code_file(struct op_html_code *code, const char *path)
{
	uint64_t key = path ? (uintptr_t)op_source_files_path(&code->sources, path) : 0;
	const struct file *file = op_table_find(&code->files, &key);

	return file ? (int32_t)(file - code->files.items) : -1;
}

static int compare_lines(const void *left, const void *right)
{
	return OP_COMPARE(*(const unsigned *)left, *(const unsigned *)right);
}

static void put_file(struct op_html_code *code, struct file *file, struct op_buffer *json)
{
	bool is_new;
	const struct op_source_file *source =
		file->hot_lines.count ?
			op_source_files_read(&code->sources, file->recorded, file->image, &is_new) :
			NULL;
	unsigned next = 1;

	op_json_open(json, NULL, '{');
	op_json_string(json, "path", op_source_files_path(&code->sources, file->recorded));
	op_json_string(json, "problem", source ? source->problem : NULL);
	op_json_open(json, "lines", '{');
	op_vector_sort(&file->hot_lines, compare_lines);
	op_each (hot, &file->hot_lines) {
		next = OP_MAX(next, *hot - OP_MIN(*hot, (unsigned)LINES_AROUND));
		for (; source && next <= (uint64_t)*hot + LINES_AROUND &&
		       op_source_text(source, next);
		     next++) {
			auto_free char *key = op_format("%u", next);

			op_json_string(json, key, op_source_text(source, next));
		}
	}
	op_json_close(json, '}');
	op_json_close(json, '}');
}

static void put_images(const struct op_html_code *code, struct op_buffer *json)
{
	const struct op_profile *profile = code->profile;
	auto_free bool *has_lines = op_alloc(profile->images.count, sizeof(*has_lines));

	op_each (location, &profile->locations)
		has_lines[location->key.image] |= location->line.file != NULL;
	op_json_open(json, "images", '[');
	for (size_t i = 0; i < profile->images.count; i++) {
		op_json_open(json, NULL, '{');
		op_json_string(json, "path", profile->images.items[i].label);
		op_json_flag(json, "hasLines", has_lines[i]);
		op_json_string(json, "whyNoCode", code->why_no_code[i]);
		op_json_close(json, '}');
	}
	op_json_close(json, ']');
}

void op_html_code_put(struct op_html_code *code, struct op_buffer *json)
{
	op_json_open(json, "locations", '{');
	op_json_integers(json, "file", place, &code->places, place->file);
	op_json_integers(json, "line", place, &code->places, place->line);
	op_json_integers(json, "listing", place, &code->places, place->listing);
	op_json_integers(json, "instruction", place, &code->places, place->instruction);
	op_json_close(json, '}');
	put_images(code, json);
	op_json_open(json, "files", '[');
	op_each (file, &code->files)
		put_file(code, file, json);
	op_json_close(json, ']');
	op_json_take_array(json, "listings", &code->listings);
}
