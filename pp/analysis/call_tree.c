#include "pp/analysis/call_tree.h"

#include "pp/model/stack.h"

struct placed_key {
	uint32_t stack;
	uint32_t application;
};

/* Where in the tree one of the profile's stacks ends. */
struct placed_stack {
	struct placed_key key;
	uint32_t call;
};

/* By stack: its latest sample, which a timeline repeats in each slice. Call 0 is a root. */
struct latest_leaf {
	uint32_t location;
	uint32_t application;
	uint32_t call;
};

struct builder {
	struct op_call_tree *tree;
	const struct op_profile *profile;
	bool has_stacks;
	struct placed_stack *first_placed; /* by stack, as most occur in one application only */
	OP_TABLE(struct placed_stack) placed; /* for its other applications */
	OP_VECTOR(uint32_t) pending;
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
			     uint32_t index)
{
	const struct op_profile *profile = builder->profile;
	const struct op_location *location = &profile->locations.items[index];
	uint32_t call = add_call(builder, caller, application, location->symbol);

	for (uint32_t i = 0; i < location->inlined_count; i++)
		call = add_call(builder, call, application,
				profile->inlined.items[location->first_inlined + i].symbol);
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

/* The call that the frames above a location end in. Stacks can be too deep for recursion. */
static uint32_t place_callers(struct builder *builder, uint32_t application, uint32_t id,
			      uint32_t leaf)
{
	const struct op_profile *profile = builder->profile;
	uint32_t call = OP_NO_CALL;

	/* What is remembered for a stack is the call that its own callers end in. */
	builder->pending.count = 0;
	for (; id >= OP_FIRST_NODE && call == OP_NO_CALL;
	     id = op_profile_stack_node(profile, id)->key.caller) {
		const struct placed_stack *placed =
			find_placed(builder, (struct placed_key){ id, application });

		op_vector_push(&builder->pending, id);
		if (placed)
			call = placed->call;
	}
	if (call == OP_NO_CALL)
		call = add_root(builder, application, id);
	for (size_t i = builder->pending.count; i-- > 0;) {
		struct placed_key key = { builder->pending.items[i], application };
		uint32_t callee = i ? op_profile_stack_node(profile, builder->pending.items[i - 1])
						  ->key.location :
				      leaf;

		remember_place(builder, key, call);
		call = add_location(builder, call, application,
				    op_calling_location(profile,
							op_profile_stack_node(profile, key.stack),
							callee));
	}
	return call;
}

static void add_up(struct op_call_tree *tree, const struct op_profile *profile)
{
	size_t columns = tree->columns;

	tree->self = op_alloc(tree->calls.count, columns * sizeof(*tree->self));
	tree->total = op_alloc(tree->calls.count, columns * sizeof(*tree->total));
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];

		op_amount_add(&tree->self[tree->leaves[i] * columns +
					  op_sample_origin(profile, sample)->column],
			      sample->amount);
	}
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
			uint32_t caller = place_callers(&builder, application, sample->stack,
							sample->location);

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
