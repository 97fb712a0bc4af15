/*
 * A walk of frame pointers skips the caller of a function that keeps no frame record. This finds
 * such a frame from the direct calls in the code.
 */
#include "libop/unwind/table.h"

#include "libop/unwind/table_private.h"

static uint64_t offset_of(const struct op_unwind_table *table, uint64_t address)
{
	const struct op_code_segment *segment = op_text_segment(&table->sources.text, address);

	return segment ? address - segment->address + segment->offset : OP_UNWIND_OFFSET_LIMIT;
}

/* Finds the place where the function at start calls the callee's function. */
static bool find_call(struct op_unwind_table *table, uint64_t start, struct op_frame_place callee,
		      struct op_frame_place *caller)
{
	struct op_unwind_sources *sources = &table->sources;
	uint64_t inside = op_unwind_table_instruction(table, callee);
	struct op_code_range calling = op_unwind_sources_function(sources, start);
	struct op_code_range wanted = op_unwind_sources_function(sources, inside);
	const struct op_reach *reach = op_calls_reach(&table->calls, &sources->text, start);
	size_t found = 0;

	if (!reach)
		return false;
	op_each (call, &reach->direct_calls) {
		if (!op_code_range_includes(wanted, call->target))
			continue;
		if (!op_code_range_includes(calling, call->key - 1))
			return false;

		/* If there are several such calls, we know only the function. */
		*caller = found++ ? (struct op_frame_place){ calling.start, false } :
				    (struct op_frame_place){ call->key, true };
	}
	caller->offset += offset_of(table, start) - start;
	return found;
}

static bool calls_without_record(struct op_unwind_table *table, uint64_t start)
{
	const struct op_reach *reach = op_calls_reach(&table->calls, &table->sources.text, start);

	if (!reach || !reach->direct_calls.count)
		return !reach;

	struct op_frame_place place = { offset_of(table, reach->direct_calls.items[0].key - 1) + 1,
					true };

	return !op_unwind_table_step(table, OP_BY_TABLE, place)->keeps_frame_record;
}

/*
 * Whether the function at start also calls one that keeps no frame record. The callee might then
 * have been reached through that one, and frame pointers would not show it.
 */
static bool may_hide_frame(struct op_unwind_table *table, uint64_t start,
			   struct op_frame_place callee)
{
	enum { MAX_CALLS = 64 };
	struct op_unwind_sources *sources = &table->sources;
	struct op_code_range wanted =
		op_unwind_sources_function(sources, op_unwind_table_instruction(table, callee));
	const struct op_reach *reach = op_calls_reach(&table->calls, &sources->text, start);
	uint64_t targets[MAX_CALLS];
	size_t count = 0;

	if (!reach || reach->direct_calls.count > MAX_CALLS)
		return true;
	op_each (call, &reach->direct_calls) {
		if (!op_code_range_includes(wanted, call->target))
			targets[count++] = call->target;
	}
	for (size_t i = 0; i < count; i++) {
		if (calls_without_record(table, targets[i]))
			return true;
	}
	return false;
}

bool op_unwind_table_find_between(struct op_unwind_table *table, uint64_t return_offset,
				  struct op_frame_place callee, struct op_frame_place *between,
				  bool *is_only_one)
{
	const struct op_call_site *site = op_unwind_table_call_site(table, return_offset);
	const struct op_go_table *go = table->sources.go;
	struct op_go_function in_go;

	if (!site || site->kind != OP_SITE_DIRECT)
		return false;

	uint64_t start = site->target;

	if (!find_call(table, start, callee, between))
		return false;
	*is_only_one = (go && op_go_find_function(go, start, &in_go)) ||
		       !may_hide_frame(table, start, callee);
	return true;
}

bool op_unwind_table_find_by_closure(struct op_unwind_table *table, struct op_frame_place closure,
				     struct op_frame_place runner, struct op_frame_place *caller)
{
	const struct op_go_table *go = table->sources.go;
	uint64_t start =
		go ? op_go_find_enclosing(go, op_unwind_table_instruction(table, closure)) : 0;

	return start && find_call(table, start, runner, caller);
}
