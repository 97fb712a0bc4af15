/* A table is an object with a length, and with an array for each column. */
#include "pp/view/stacks/firefox_tables.h"

#include "libutil/json.h"
#include "libutil/path.h"

enum { RESOURCE_IS_LIBRARY = 1, NO_RESOURCE = -1, NO_ADDRESS = -1 };

struct subset_item {
	uint64_t key;
};

/* Numbers those items of a larger table that are in use. The keys are their indexes there. */
struct subset {
	OP_TABLE(struct subset_item) table;
};

struct writer {
	struct op_buffer *json;
	const struct op_frame_tree *tree;
	struct op_string_pool strings;
	struct subset libraries; /* of the images; each is also the resource with its index */
	struct subset sources; /* of the strings */
	struct subset native_symbols; /* of the symbols: those that have inlined frames */
};

/* A column in which OP_NO_INDEX becomes null. */
#define put_indexes(json, key, item, vector, index) \
	do {                                        \
		op_json_open(json, key, '[');       \
		op_each (item, vector)              \
			put_index(json, index);     \
		op_json_close(json, ']');           \
	} while (0)

static void put_index(struct op_buffer *json, uint32_t index)
{
	if (index == OP_NO_INDEX)
		op_json_null(json, NULL);
	else
		op_json_count(json, NULL, index);
}

static void put_same(struct op_buffer *json, const char *key, size_t count, const char *value)
{
	op_json_open(json, key, '[');
	for (size_t i = 0; i < count; i++) {
		op_json_key(json, NULL);
		op_buffer_append(json, value, strlen(value));
	}
	op_json_close(json, ']');
}

static void open_table(struct op_buffer *json, const char *name, size_t length)
{
	op_json_open(json, name, '{');
	op_json_count(json, "length", length);
}

static uint32_t index_in(struct subset *subset, uint64_t key)
{
	return key == OP_NO_INDEX ? OP_NO_INDEX : op_table_intern(&subset->table, &key);
}

static uint32_t string_id(struct writer *writer, const char *text)
{
	return text ? op_string_pool_add(&writer->strings, text) : OP_NO_INDEX;
}

static void put_stacks(struct writer *writer)
{
	const struct op_frame_tree *tree = writer->tree;
	struct op_buffer *json = writer->json;

	open_table(json, "stackTable", tree->nodes.count);
	op_json_integers(json, "frame", node, &tree->nodes, node->key.frame);
	put_indexes(json, "prefix", node, &tree->nodes, node->key.parent);
	op_json_close(json, '}');
}

static void put_frames(struct writer *writer, const struct op_firefox_categories *categories)
{
	const struct op_frame_tree *tree = writer->tree;
	struct op_buffer *json = writer->json;
	size_t count = tree->frames.count;

	open_table(json, "frameTable", count);
	op_json_integers(json, "func", frame, &tree->frames, frame->key.function);
	op_json_integers(json, "category", frame, &tree->frames,
			 categories->by_function[frame->key.function]);
	put_indexes(json, "line", frame, &tree->frames, frame->key.line ?: OP_NO_INDEX);
	op_json_integers(json, "inlineDepth", frame, &tree->frames, frame->key.inline_depth);
	put_indexes(json, "nativeSymbol", frame, &tree->frames,
		    index_in(&writer->native_symbols, frame->key.inlined_into));
	op_json_integers(json, "address", frame, &tree->frames, NO_ADDRESS);
	put_same(json, "subcategory", count, "0");
	put_same(json, "innerWindowID", count, "0");
	put_same(json, "column", count, "null");
	op_json_close(json, '}');
}

static int64_t resource_of(struct writer *writer, const struct op_frame_function *function)
{
	const struct op_profile_image *image = op_frame_function_image(writer->tree, function);

	if (!image || image->image.kind == OP_IMAGE_LABEL)
		return NO_RESOURCE;
	return index_in(&writer->libraries,
			(uint64_t)(image - writer->tree->profile->images.items));
}

/* Scripts of all languages count as JavaScript, so that the viewer's filter for that finds them. */
static void put_script_flags(struct writer *writer)
{
	op_json_open(writer->json, "isJS", '[');
	op_each (function, &writer->tree->functions) {
		const struct op_profile_image *image =
			op_frame_function_image(writer->tree, function);

		op_json_flag(writer->json, NULL, image && image->image.kind == OP_IMAGE_SCRIPT);
	}
	op_json_close(writer->json, ']');

	/* That filter also keeps these frames: the states, and "[truncated]". */
	op_json_open(writer->json, "relevantForJS", '[');
	op_each (function, &writer->tree->functions)
		op_json_flag(writer->json, NULL, resource_of(writer, function) == NO_RESOURCE);
	op_json_close(writer->json, ']');
}

static void put_functions(struct writer *writer)
{
	const struct op_frame_tree *tree = writer->tree;
	struct op_buffer *json = writer->json;

	open_table(json, "funcTable", tree->functions.count);
	op_json_integers(json, "name", function, &tree->functions,
			 string_id(writer, function->name));
	op_json_integers(json, "resource", function, &tree->functions,
			 resource_of(writer, function));
	put_indexes(json, "source", function, &tree->functions,
		    index_in(&writer->sources, string_id(writer, function->start.file)));
	put_indexes(json, "lineNumber", function, &tree->functions,
		    function->start.number ?: OP_NO_INDEX);
	put_same(json, "columnNumber", tree->functions.count, "null");
	put_script_flags(writer);
	op_json_close(json, '}');
}

/* The viewer needs these only to say what a frame is inlined into. */
static void put_native_symbols(struct writer *writer)
{
	const struct op_symbol *symbols = writer->tree->profile->symbols.items;
	struct op_buffer *json = writer->json;
	size_t count = writer->native_symbols.table.count;

	open_table(json, "nativeSymbols", count);
	op_json_integers(json, "name", item, &writer->native_symbols.table,
			 string_id(writer, symbols[item->key].name));
	op_json_integers(json, "libIndex", item, &writer->native_symbols.table,
			 index_in(&writer->libraries, symbols[item->key].key.image));
	put_same(json, "address", count, "0");
	put_same(json, "functionSize", count, "null");
	op_json_close(json, '}');
}

static void put_resources(struct writer *writer)
{
	const struct op_profile_image *images = writer->tree->profile->images.items;
	const struct subset *libraries = &writer->libraries;
	struct op_buffer *json = writer->json;

	open_table(json, "resourceTable", libraries->table.count);
	op_json_integers(json, "name", item, &libraries->table,
			 string_id(writer, op_base_name(images[item->key].label)));
	op_json_integers(json, "lib", item, &libraries->table, item - libraries->table.items);
	op_json_integers(json, "type", item, &libraries->table, RESOURCE_IS_LIBRARY);
	put_same(json, "host", libraries->table.count, "null");
	op_json_close(json, '}');
}

static void put_sources(struct writer *writer)
{
	struct op_buffer *json = writer->json;

	open_table(json, "sources", writer->sources.table.count);
	op_json_integers(json, "filename", item, &writer->sources.table, item->key);
	put_same(json, "uuid", writer->sources.table.count, "null");
	op_json_close(json, '}');
}

static void put_library(struct op_buffer *json, const struct op_profile_image *known)
{
	const struct op_image *image = &known->image;

	op_json_open(json, NULL, '{');
	op_json_string(json, "name", op_base_name(known->label));
	op_json_string(json, "path", image->path);
	op_json_string(json, "debugName", op_base_name(known->label));
	op_json_string(json, "debugPath", image->path);
	op_json_string(json, "arch", "");
	op_json_string(json, "breakpadId", "");
	if (image->id.kind == OP_ID_BUILD_ID)
		op_json_string(json, "codeId", op_image_id_show(&image->id).text);
	else
		op_json_null(json, "codeId");
	op_json_close(json, '}');
}

void op_firefox_put_tables(struct op_buffer *json, const struct op_frame_tree *tree,
			   const struct op_firefox_categories *categories)
{
	struct writer writer = { .json = json, .tree = tree };

	/* Each table fills in some of those after it. */
	op_json_open(json, "shared", '{');
	put_stacks(&writer);
	put_frames(&writer, categories);
	put_functions(&writer);
	put_native_symbols(&writer);
	put_resources(&writer);
	put_sources(&writer);
	op_json_open(json, "stringArray", '[');
	op_each (string, &writer.strings.table)
		op_json_string(json, NULL, string->text);
	op_json_close(json, ']');
	op_json_close(json, '}');

	op_json_open(json, "libs", '[');
	op_each (item, &writer.libraries.table)
		put_library(json, &tree->profile->images.items[item->key]);
	op_json_close(json, ']');

	op_string_pool_deinit(&writer.strings);
	op_table_deinit(&writer.libraries.table);
	op_table_deinit(&writer.sources.table);
	op_table_deinit(&writer.native_symbols.table);
}
