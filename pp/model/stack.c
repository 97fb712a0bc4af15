#include "pp/model/stack.h"

#include "libutil/file.h"

/* The kernel's frame below one of its entry stubs was interrupted, and made no call. */
uint32_t op_calling_location(const struct op_profile *profile, const struct op_stack_node *stack,
			     uint32_t callee)
{
	const char *name = profile->symbols.items[profile->locations.items[callee].symbol].raw_name;
	bool was_interrupted =
		stack->interrupted_location &&
		(op_after_prefix(name, "asm_sysvec_") || op_after_prefix(name, "asm_exc_") ||
		 op_after_prefix(name, "asm_common_") || strcmp(name, "el1h_64_irq") == 0 ||
		 strcmp(name, "el1h_64_sync") == 0);

	return was_interrupted ? stack->interrupted_location - 1 : stack->key.location;
}

uint32_t op_sample_locations(const struct op_profile *profile,
			     const struct op_profile_sample *sample,
			     struct op_location_list *locations)
{
	uint32_t callee = sample->key.location;
	uint32_t id = sample->key.stack;

	locations->count = 0;
	op_vector_push(locations, callee);
	while (id >= OP_FIRST_NODE) {
		const struct op_stack_node *stack = op_profile_stack_node(profile, id);

		op_vector_push(locations, op_calling_location(profile, stack, callee));
		callee = stack->key.location;
		id = stack->key.caller;
	}
	return id;
}

struct op_named_frame op_location_frame(const struct op_profile *profile,
					const struct op_location *location, uint32_t depth)
{
	size_t next = location->first_inlined + depth;
	uint32_t symbol = depth ? profile->inlined.items[next - 1].symbol : location->symbol;

	return (struct op_named_frame){ profile->symbols.items[symbol].counts_as,
					depth < location->inlined_count ?
						profile->inlined.items[next].called_at :
						location->line };
}

char *op_frame_name(const struct op_profile *profile, const struct op_symbol *symbol)
{
	const char *image = op_base_name(profile->images.items[symbol->key.image].label);

	if (symbol->key.kind != OP_SYMBOL_NONE)
		return op_strdup(symbol->name);
	return op_format(*image == '[' ? "%s" : "[%s]", image);
}

bool op_profile_has_stacks(const struct op_profile *profile)
{
	op_each (sample, &profile->samples) {
		if (sample->key.stack != OP_NO_STACK)
			return true;
	}
	return false;
}

bool op_root_is_truncated(uint32_t root, bool profile_has_stacks)
{
	return root == OP_NO_STACK ? profile_has_stacks : root != OP_ROOT_WHOLE;
}
