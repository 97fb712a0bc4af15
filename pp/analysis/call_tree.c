#include "pp/analysis/call_tree.h"

#include "pp/model/columns.h"
#include "pp/model/stack.h"

struct placed_key {
	uint32_t stack;
	uint32_t application;
};

/*
 * For a stack node that is in the tree already, this is the call of its caller. Later samples that
 * pass through the node need not walk further out.
 */
struct placed_stack {
	struct placed_key key;
	uint32_t call;
};

/*
 * Caches the call that a stack's latest sample ended in, since a timeline repeats the sample in
 * each slice. No sample ends in call 0, which is a root, so 0 means that nothing is cached.
 */
struct latest_leaf {
	uint32_t location;
	uint32_t application;
	uint32_t call;
};

struct pending_frame {
	uint32_t stack;
	uint32_t location;
};

struct builder {
	struct op_call_tree *tree;
	const struct op_profile *profile;
	bool has_stacks;
	struct placed_stack *first_placed; /* indexed by stack; most are in one application only */
	OP_TABLE(struct placed_stack) placed; /* for a stack's further applications */
	OP_VECTOR(struct pending_frame) pending;
};

int op_call_tree_check(const struct op_profile *profile, struct op_error *err)
{
	if (op_profile_has_stacks(profile))
		return 0;
	if (profile->arcs.count)
		return op_fail(err,
			       "OProfile kept only pairs of caller and callee, not whole stacks; "
			       "use --callgraph, or record again with \"operf -g\"");
	return op_fail(err, "this recording has no call stacks; record with \"operf -g\", or set "
			    "\"opcontrol --callgraph=1\" before starting the daemon");
}

static uint32_t add_call(struct builder *builder, uint32_t caller, uint32_t application,
			 uint32_t symbol)
{
	struct op_tree_function_key function = {
		application, builder->profile->symbols.items[symbol].counts_as
	};
	struct op_call_key key = { caller, op_table_intern(&builder->tree->functions, &function) };
	uint32_t call = op_table_intern(&builder->tree->calls, &key);
	const struct op_symbol *symbols = builder->profile->symbols.items;
	struct op_call *calls = builder->tree->calls.items;

	calls[call].application = application;
	calls[call].is_inlined = symbols[symbol].key.kind == OP_SYMBOL_INLINED;
	calls[call].is_included = calls[caller].is_included || symbols[function.symbol].is_included;
	calls[call].is_excluded = calls[caller].is_excluded || symbols[function.symbol].is_excluded;
	return call;
}

static uint32_t add_location(struct builder *builder, uint32_t caller, uint32_t application,
			     uint32_t location)
{
	const struct op_profile *profile = builder->profile;
	uint32_t inlined = profile->locations.items[location].inlined_count;
	uint32_t call = caller;

	for (struct op_inline_frame frame = { location, 0 }; frame.depth <= inlined; frame.depth++)
		call = add_call(builder, call, application, op_frame_symbol(profile, frame));
	return call;
}

static uint32_t add_root(struct builder *builder, uint32_t application, uint32_t root)
{
	bool is_truncated = op_root_is_truncated(root, builder->has_stacks);
	struct op_call_key key = { OP_NO_CALL, application << 1 | is_truncated };
	uint32_t call = op_table_intern(&builder->tree->calls, &key);

	builder->tree->calls.items[call].application = application;
	builder->tree->calls.items[call].is_truncated = is_truncated;
	return call;
}

static const struct placed_stack *find_placed(const struct builder *builder, struct placed_key key)
{
	const struct placed_stack *first = &builder->first_placed[key.stack];

	if (!first->key.stack)
		return NULL;
	if (first->key.application == key.application)
		return first;
	return op_table_find(&builder->placed, &key);
}

static void remember_place(struct builder *builder, struct placed_key key, uint32_t call)
{
	struct placed_stack *first = &builder->first_placed[key.stack];

	if (!first->key.stack || first->key.application == key.application)
		*first = (struct placed_stack){ key, call };
	else
		op_table_get(&builder->placed, &key)->call = call;
}

/* Returns the call of the sample's innermost caller. Stacks can be too deep for recursion. */
static uint32_t place_callers(struct builder *builder, uint32_t application,
			      const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(builder->profile, sample);
	const struct placed_stack *placed = NULL;

	/* Go outwards until the root, or a frame whose callers are in the tree already. */
	builder->pending.count = 0;
	for (uint32_t id = frame.callers; !placed && op_stack_next(&frame); id = frame.callers) {
		op_vector_push(&builder->pending, ((struct pending_frame){ id, frame.location }));
		placed = find_placed(builder, (struct placed_key){ id, application });
	}

	uint32_t call = placed ? placed->call : add_root(builder, application, frame.callers);

	for (size_t i = builder->pending.count; i-- > 0;) {
		struct pending_frame pending = builder->pending.items[i];

		remember_place(builder, (struct placed_key){ pending.stack, application }, call);
		call = add_location(builder, call, application, pending.location);
	}
	return call;
}

static void add_up(struct op_call_tree *tree, const struct op_profile *profile)
{
	size_t columns = tree->columns;

	tree->self = op_alloc(tree->calls.count, columns * sizeof(*tree->self));
	tree->total = op_alloc(tree->calls.count, columns * sizeof(*tree->total));
	for (size_t i = 0; i < profile->samples.count; i++)
		op_add_sample_to_row(&tree->self[tree->leaves[i] * columns], profile,
				     &profile->samples.items[i]);
	for (size_t at = tree->calls.count * columns; at-- > 0;) {
		const struct op_call *call = &tree->calls.items[at / columns];

		op_amount_add(&tree->total[at], tree->self[at]);
		if (!op_call_is_root(call))
			op_amount_add(&tree->total[call->key.caller * columns + at % columns],
				      tree->total[at]);
	}
}

void op_call_tree_build(struct op_call_tree *tree, const struct op_profile *profile)
{
	size_t stacks = OP_FIRST_NODE + profile->stacks.count;
	auto_free struct latest_leaf *latest = op_alloc(stacks, sizeof(*latest));
	auto_free struct placed_stack *first_placed = op_alloc(stacks, sizeof(*first_placed));
	struct builder builder = { .tree = tree,
				   .profile = profile,
				   .has_stacks = op_profile_has_stacks(profile),
				   .first_placed = first_placed };

	tree->leaves = op_alloc(profile->samples.count, sizeof(*tree->leaves));
	tree->columns = op_profile_width(profile);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_sample_key *sample = &profile->samples.items[i].key;
		uint32_t application = profile->origins.items[sample->origin].key.application;
		struct latest_leaf *known = &latest[sample->stack];

		if (!known->call || known->location != sample->location ||
		    known->application != application) {
			uint32_t caller =
				place_callers(&builder, application, &profile->samples.items[i]);

			*known = (struct latest_leaf){ sample->location, application,
						       add_location(&builder, caller, application,
								    sample->location) };
		}
		tree->leaves[i] = known->call;
	}
	op_table_deinit(&builder.placed);
	op_vector_deinit(&builder.pending);
	add_up(tree, profile);
}

void op_call_tree_deinit(struct op_call_tree *tree)
{
	op_table_deinit(&tree->calls);
	op_table_deinit(&tree->functions);
	free(tree->leaves);
	free(tree->self);
	free(tree->total);
}

void op_drop_unwanted_stacks(struct op_profile *profile)
{
	auto_call_tree struct op_call_tree tree = { 0 };
	size_t kept = 0;

	op_call_tree_build(&tree, profile);
	for (size_t i = 0; i < profile->samples.count; i++) {
		if (op_call_is_wanted(&tree.calls.items[tree.leaves[i]]))
			profile->samples.items[kept++] = profile->samples.items[i];
	}
	profile->samples.count = kept;
	op_add_up_columns(profile);
}

void op_call_tree_rows(const struct op_call_tree *tree, const struct op_profile *profile,
		       size_t amounts, struct op_rows *rows)
{
	*rows = (struct op_rows){ .grouping = OP_BY_FUNCTION };
	rows->storage = op_alloc(tree->functions.count, amounts * sizeof(*rows->storage));
	op_each (function, &tree->functions) {
		struct op_row *row = op_vector_add(rows);

		row->key.symbol = function->key.symbol;
		row->key.image = profile->symbols.items[function->key.symbol].key.image;
		row->key.application =
			function->key.application == OP_NO_APPLICATION ?
				profile->images.items[row->key.image].label :
				op_string_pool_text(&profile->strings, function->key.application);
		row->amounts = rows->storage + (rows->count - 1) * amounts;
	}
}
