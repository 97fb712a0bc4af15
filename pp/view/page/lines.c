#include "pp/view/page/lines.h"

#include "libutil/json.h"
#include "pp/model/stack.h"

enum { MOST_FUNCTIONS = 100, NO_CHAIN = -1 };

struct place_key {
	uint32_t function; /* a symbol */
	int32_t file;
	uint64_t line;
};

struct place {
	struct place_key key;
};

/* A chain is its innermost place, and the chain of the places outside that. */
struct link_key {
	int32_t outer;
	uint32_t place;
};

struct link {
	struct link_key key;
};

struct known_chain {
	bool is_known;
	int32_t chain;
};

struct frame {
	uint32_t stack;
	uint32_t location;
};

struct op_html_lines {
	const struct op_profile *profile;
	struct op_html_code *code;
	bool has_any;
	bool *is_hot; /* by symbol */
	struct known_chain *own; /* by location */
	struct known_chain *outside; /* by stack node: the chain of its callers */
	OP_TABLE(struct place) places;
	OP_TABLE(struct link) links;
	OP_VECTOR(struct frame) pending;
};

struct ranked_symbol {
	double heat;
	uint32_t symbol;
};

static int compare_heats(const void *left, const void *right)
{
	const struct ranked_symbol *a = left;
	const struct ranked_symbol *b = right;

	return OP_COMPARE(b->heat, a->heat) ?: OP_COMPARE(a->symbol, b->symbol);
}

/* The amounts are the tree's, self or total. A recursive function counts at each of its depths. */
static void mark_hottest(struct op_html_lines *lines, const struct op_call_tree *tree,
			 const struct op_amount *amounts)
{
	const struct op_profile *profile = lines->profile;
	auto_free double *heats = op_alloc(profile->symbols.count, sizeof(*heats));
	auto_vector OP_VECTOR(struct ranked_symbol) ranked = { 0 };

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		for (size_t at = 0; !op_call_is_root(call) && at < profile->columns.count; at++)
			heats[tree->functions.items[call->key.function].key.symbol] +=
				op_percent(amounts[i * tree->columns + at].weight,
					   profile->columns.items[at].total.weight);
	}
	for (uint32_t i = 0; i < profile->symbols.count; i++) {
		if (heats[i] > 0 && profile->symbols.items[i].line.file)
			op_vector_push(&ranked, ((struct ranked_symbol){ heats[i], i }));
	}
	op_vector_sort(&ranked, compare_heats);
	ranked.count = OP_MIN(ranked.count, (size_t)MOST_FUNCTIONS);
	op_each (hot, &ranked)
		lines->is_hot[hot->symbol] = true;
}

/* A function whose instructions are in the page is hot, and so is all that is inlined into it. */
static void mark_listed(struct op_html_lines *lines)
{
	const struct op_profile *profile = lines->profile;

	for (uint32_t id = 0; id < profile->locations.count; id++) {
		uint32_t inlined = profile->locations.items[id].inlined_count;

		if (op_html_code_location(lines->code, id) < 0)
			continue;
		for (struct op_inline_frame frame = { id, 0 }; frame.depth <= inlined;
		     frame.depth++)
			lines->is_hot[op_frame_function(profile, frame)] = true;
	}
}

struct op_html_lines *op_html_lines_create(const struct op_profile *profile,
					   const struct op_call_tree *tree,
					   struct op_html_code *code, bool are_wanted)
{
	struct op_html_lines *lines = op_new(struct op_html_lines);

	lines->profile = profile;
	lines->code = code;
	op_each (location, &profile->locations)
		lines->has_any |= are_wanted && location->line.file;
	if (!lines->has_any)
		return lines;
	lines->is_hot = op_alloc(profile->symbols.count, sizeof(*lines->is_hot));
	lines->own = op_alloc(profile->locations.count, sizeof(*lines->own));
	lines->outside = op_alloc(OP_FIRST_NODE + profile->stacks.count, sizeof(*lines->outside));
	mark_hottest(lines, tree, tree->self);
	mark_hottest(lines, tree, tree->total);
	mark_listed(lines);
	return lines;
}

void op_html_lines_destroy(struct op_html_lines *lines)
{
	op_table_deinit(&lines->places);
	op_table_deinit(&lines->links);
	op_vector_deinit(&lines->pending);
	free(lines->is_hot);
	free(lines->own);
	free(lines->outside);
	free(lines);
}

/* A line that calls itself is linked only once. */
static int32_t add_link(struct op_html_lines *lines, int32_t chain, uint32_t place)
{
	if (chain != NO_CHAIN && lines->links.items[chain].key.place == place)
		return chain;
	return (int32_t)op_table_intern(&lines->links, &((struct link_key){ chain, place }));
}

static uint32_t add_place(struct op_html_lines *lines, uint32_t function,
			  struct op_source_line line)
{
	const struct op_symbol *symbol = &lines->profile->symbols.items[function];
	struct place_key key = { function,
				 op_html_code_show_line(lines->code, line, symbol->key.image),
				 line.number };

	op_html_code_show_line(lines->code, symbol->line, symbol->key.image);
	return op_table_intern(&lines->places, &key);
}

/* Returns the chain of the location's function and of those inlined there. */
static int32_t own_chain(struct op_html_lines *lines, uint32_t location)
{
	const struct op_profile *profile = lines->profile;
	uint32_t inlined = profile->locations.items[location].inlined_count;
	int32_t chain = NO_CHAIN;

	if (lines->own[location].is_known)
		return lines->own[location].chain;
	for (struct op_inline_frame frame = { location, 0 }; frame.depth <= inlined;
	     frame.depth++) {
		uint32_t function = op_frame_function(profile, frame);
		struct op_source_line line = op_frame_line(profile, frame);

		if (lines->is_hot[function] && line.file)
			chain = add_link(lines, chain, add_place(lines, function, line));
	}
	lines->own[location] = (struct known_chain){ true, chain };
	return chain;
}

/* The inner chain is that of one location, so it is short. */
static int32_t join(struct op_html_lines *lines, int32_t outer, int32_t inner)
{
	if (inner == NO_CHAIN)
		return outer;

	struct link_key link = lines->links.items[inner].key;

	return add_link(lines, join(lines, outer, link.outer), link.place);
}

/* Goes outwards until a frame whose callers are known. Stacks can be too deep for recursion. */
static int32_t chain_of_callers(struct op_html_lines *lines, const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(lines->profile, sample);
	int32_t chain = NO_CHAIN;

	lines->pending.count = 0;
	for (uint32_t id = frame.callers; op_stack_next(&frame); id = frame.callers) {
		op_vector_push(&lines->pending, ((struct frame){ id, frame.location }));
		if (lines->outside[id].is_known) {
			chain = lines->outside[id].chain;
			break;
		}
	}
	for (size_t i = lines->pending.count; i-- > 0;) {
		struct frame pending = lines->pending.items[i];

		lines->outside[pending.stack] = (struct known_chain){ true, chain };
		chain = join(lines, chain, own_chain(lines, pending.location));
	}
	return chain;
}

struct op_html_chains op_html_lines_of(struct op_html_lines *lines,
				       const struct op_profile_sample *sample)
{
	struct op_html_chains chains = { NO_CHAIN, NO_CHAIN };

	if (lines->has_any) {
		chains.callers = chain_of_callers(lines, sample);
		chains.own = own_chain(lines, sample->key.location);
	}
	return chains;
}

void op_html_lines_put(const struct op_html_lines *lines, op_html_function_id *id_of, void *context,
		       struct op_buffer *json)
{
	op_json_open(json, "sourceLines", '{');
	op_json_integers(json, "function", place, &lines->places,
			 id_of(context, place->key.function));
	op_json_integers(json, "file", place, &lines->places, place->key.file);
	op_json_integers(json, "line", place, &lines->places, place->key.line);
	op_json_integers(json, "place", link, &lines->links, link->key.place);
	op_json_integers(json, "back", link, &lines->links,
			 link->key.outer == NO_CHAIN ? 0 :
						       link - lines->links.items - link->key.outer);
	op_json_close(json, '}');
}
