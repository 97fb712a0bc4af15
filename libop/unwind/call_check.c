/* Checks a return address against the call instruction before it. */
#include "libop/unwind/table.h"

#include "libop/unwind/table_private.h"

const struct op_call_site *op_unwind_table_call_site(struct op_unwind_table *table,
						     uint64_t return_offset)
{
	static const struct op_call_site outside_code = { .kind = OP_SITE_NO_CALL };
	uint64_t address;

	if (!op_unwind_table_address(table, (struct op_frame_place){ return_offset, true },
				     &address))
		return &outside_code;
	return op_calls_site(&table->calls, &table->sources.text, address);
}

static enum op_verdict judge_call(struct op_unwind_table *table, uint64_t return_offset,
				  const struct op_frame_place *callee)
{
	const struct op_call_site *site = op_unwind_table_call_site(table, return_offset);

	if (!site)
		return OP_VERDICT_PENDING;
	if (site->kind != OP_SITE_DIRECT)
		return site->kind == OP_SITE_NO_CALL ? OP_NO_CALL : OP_MAY_REACH;

	uint64_t target = site->target;
	uint64_t inside = callee ? op_unwind_table_instruction(table, *callee) : 0;
	struct op_reach *reach = op_calls_reach(&table->calls, &table->sources.text, target);

	if (!reach)
		return OP_VERDICT_PENDING;
	if (!reach->knows_extent)
		reach->extent = op_unwind_sources_function(&table->sources, target);
	reach->knows_extent = true;

	/*
	 * Following branches misses the cases of a switch and the landing pads of exceptions. So
	 * any address within the function's bounds counts too.
	 */
	if (inside &&
	    (op_code_range_includes(reach->extent, inside) || op_reach_includes(reach, inside)))
		return OP_REACHES;
	return reach->is_incomplete ? OP_MAY_REACH : OP_CALLS_ELSEWHERE;
}

/* Some return addresses are put on the stack by the kernel or a runtime, and not by a call. */
static enum op_verdict allow_for_planted_return(struct op_unwind_table *table,
						uint64_t return_offset, enum op_verdict verdict)
{
	const struct op_frame_place place = { return_offset, true };

	if (verdict != OP_NO_CALL && verdict != OP_CALLS_ELSEWHERE)
		return verdict;

	enum op_frame_kind kind = op_unwind_table_step(table, OP_BY_TABLE, place)->kind;

	if (kind == OP_FRAME_PENDING)
		return OP_VERDICT_PENDING;
	if (kind == OP_FRAME_TRAMPOLINE || kind == OP_FRAME_PLACEHOLDER ||
	    (kind == OP_FRAME_ROOT && verdict == OP_NO_CALL))
		return OP_PLANTED;
	return verdict;
}

enum op_verdict op_unwind_table_check_return(struct op_unwind_table *table, uint64_t return_offset)
{
	const struct op_call_site *site = op_unwind_table_call_site(table, return_offset);

	if (!site)
		return OP_VERDICT_PENDING;
	return allow_for_planted_return(table, return_offset,
					site->kind == OP_SITE_NO_CALL ? OP_NO_CALL : OP_MAY_REACH);
}

enum op_verdict op_unwind_table_check_call(struct op_unwind_table *table, uint64_t return_offset,
					   const struct op_frame_place *callee)
{
	return allow_for_planted_return(table, return_offset,
					judge_call(table, return_offset, callee));
}
