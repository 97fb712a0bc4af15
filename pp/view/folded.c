/* One line for each stack, as flame graph tools read them: COMM;ROOT;...;LEAF WEIGHT */
#include <inttypes.h>

#include "libutil/file.h"
#include "pp/call_tree.h"
#include "pp/columns.h"
#include "pp/view/layout.h"

struct line_key {
	uint32_t before; /* an index into lines, or OP_NO_CALL */
	uint32_t name; /* an id in names */
};

/* Functions of one name make one line, whatever their images. */
struct line {
	struct line_key key;
	uint64_t weight;
	bool is_included;
	bool is_excluded;
};

struct folder {
	struct op_string_pool names; /* ready to print */
	OP_TABLE(struct line) lines;
	OP_VECTOR(uint32_t) path;
};

static uint32_t intern_name(struct folder *folder, const char *name)
{
	auto_buffer struct op_buffer escaped = { 0 };

	op_escape_for_terminal(&escaped, *name ? name : OP_UNKNOWN_NAME);
	op_each (byte, &escaped) {
		if (*byte == ';')
			*byte = ':';
	}
	return op_string_pool_add(&folder->names, op_buffer_text(&escaped));
}

static uint32_t extend(struct folder *folder, uint32_t before, uint32_t name,
		       const struct op_symbol *symbol)
{
	struct line_key key = { before, name };
	uint32_t index = op_table_intern(&folder->lines, &key);
	struct line *line = &folder->lines.items[index];

	if (symbol) {
		line->is_included |= symbol->is_included || folder->lines.items[before].is_included;
		line->is_excluded |= symbol->is_excluded || folder->lines.items[before].is_excluded;
	}
	return index;
}

static void print_line(struct folder *folder, const struct line *line, uint64_t period, FILE *out)
{
	folder->path.count = 0;
	for (const struct line *at = line;; at = &folder->lines.items[at->key.before]) {
		op_vector_push(&folder->path, at->key.name);
		if (at->key.before == OP_NO_CALL)
			break;
	}
	for (size_t i = folder->path.count; i-- > 0;) {
		fputs_unlocked(op_string_pool_text(&folder->names, folder->path.items[i]), out);
		putc_unlocked(i ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", (line->weight + period / 2) / period);
}

/* In a flame graph, the image says more than "(no symbol)". */
static uint32_t function_name(struct folder *folder, const struct op_profile *profile,
			      const struct op_symbol *symbol)
{
	const char *image = op_base_name(profile->images.items[symbol->key.image].label);
	auto_free char *bracketed = symbol->key.kind == OP_SYMBOL_NONE && *image != '[' ?
					    op_format("[%s]", image) :
					    NULL;

	return intern_name(folder,
			   symbol->key.kind == OP_SYMBOL_NONE ? bracketed ?: image : symbol->name);
}

void op_view_folded(const struct op_profile *profile, const struct op_view_options *options,
		    FILE *out)
{
	auto_call_tree struct op_call_tree tree = { 0 };
	struct folder folder = { 0 };
	uint64_t period =
		op_mean_period(&profile->events.items[profile->columns.items[0].event]) ?: 1;

	op_call_tree_build(&tree, profile);

	auto_free uint32_t *names = op_alloc(tree.functions.count, sizeof(*names));
	auto_free uint32_t *line_of = op_alloc(tree.calls.count, sizeof(*line_of));

	for (size_t i = 0; i < tree.functions.count; i++)
		names[i] =
			function_name(&folder, profile,
				      &profile->symbols.items[tree.functions.items[i].key.symbol]);
	for (size_t i = 0; i < tree.calls.count; i++) {
		const struct op_call *call = &tree.calls.items[i];

		if (op_call_is_root(call)) {
			line_of[i] =
				extend(&folder, OP_NO_CALL,
				       intern_name(&folder, op_string_pool_text(&profile->strings,
										call->application)),
				       NULL);
			if (call->is_truncated)
				line_of[i] = extend(&folder, line_of[i],
						    intern_name(&folder, "[truncated]"), NULL);
			continue;
		}
		line_of[i] = extend(
			&folder, line_of[call->key.caller], names[call->key.function],
			&profile->symbols
				 .items[tree.functions.items[call->key.function].key.symbol]);
		folder.lines.items[line_of[i]].weight += tree.self[i].weight;
	}
	op_each (line, &folder.lines) {
		if (line->weight && line->is_included && !line->is_excluded &&
		    op_reaches_threshold(options, line->weight,
					 profile->columns.items[0].total.weight))
			print_line(&folder, line, period, out);
	}
	op_string_pool_deinit(&folder.names);
	op_table_deinit(&folder.lines);
	op_vector_deinit(&folder.path);
}
