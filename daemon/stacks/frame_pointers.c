/*
 * User frames that the kernel has found by following frame pointers. Its chain skips the caller of
 * a function that keeps no frame record, and runs on past the last real frame. So it is checked
 * wherever a record is in doubt, and cut at the root or at the first address that is no caller's.
 */
#include "daemon/stacks/stages.h"

/* What is known of the last frame's record. */
enum record {
	RECORD_KEPT,
	RECORD_LIKELY,
	RECORD_MISSING_AT_SWITCH, /* Go's and the kernel's own code leave the frame pointer alone */
	RECORD_MISSING,
	RECORD_PENDING,
};

static enum record record_by_step(const struct op_step *step, bool was_called)
{
	if (!step->keeps_frame_record)
		return step->kind > OP_FRAME_ORDINARY ? RECORD_MISSING_AT_SWITCH : RECORD_MISSING;

	/* An interrupted function may have saved its frame pointer, and not yet set it. */
	return was_called && step->trust == OP_EXACT ? RECORD_KEPT : RECORD_LIKELY;
}

static enum record find_record(struct op_walk *walk, struct op_frame_rules rules)
{
	bool was_called = op_walk_last_frame(walk)->is_return_address;
	bool is_undescribed = rules.step && !op_step_has_rules(rules.step);

	/* The way to a return shows a record only if it uses the frame pointer. */
	for (enum op_unwind_method method = OP_BY_TABLE + 1;
	     is_undescribed && method < OP_UNWIND_METHODS; method++) {
		rules = op_walk_find_rules(walk, method);
		is_undescribed =
			rules.step && !(method == OP_TO_RETURN ? rules.step->keeps_frame_record :
								 op_step_has_rules(rules.step));
	}
	if (rules.step)
		return record_by_step(rules.step, was_called);

	/* JIT compilers keep records. A table that is late is no reason to drop the chain. */
	return walk->must_wait ? RECORD_PENDING : RECORD_KEPT;
}

/* Adds what belongs before the caller. False if the address is not to be taken for one. */
static bool prepare_for_caller(struct op_walk *walk, uint64_t address, enum record record,
			       bool may_skip)
{
	if (record == RECORD_KEPT || record == RECORD_PENDING)
		return record == RECORD_KEPT;

	enum op_verdict verdict = op_walk_check_caller(walk, address, OP_CALL_TO_LAST_FRAME);

	if (verdict == OP_REACHES || (verdict >= OP_PLANTED && record == RECORD_LIKELY))
		return true;
	if (verdict < OP_CALLS_ELSEWHERE)
		return false;
	if (op_walk_add_frame_between(walk, address))
		return true;
	if (!may_skip && record == RECORD_MISSING)
		return false;
	op_walk_add_gap(walk);
	return true;
}

/* Returns OP_TRY_NEXT_PRODUCER if the chain is used up. */
static enum op_stack_root add_callers(struct op_walk *walk, size_t index, bool may_skip)
{
	const struct op_chain *chain = &walk->sample->user_chain;

	for (;; index++) {
		struct op_frame_rules rules = op_walk_find_rules(walk, OP_BY_TABLE);

		if (op_walk_is_at_root(walk, rules.step))
			return OP_ROOT_WHOLE;
		if (index >= chain->count)
			return OP_TRY_NEXT_PRODUCER;

		uint64_t address = chain->addresses[index];
		bool is_trampoline = rules.step && rules.step->kind == OP_FRAME_TRAMPOLINE;
		enum record record =
			walk->sample->has_true_chain ? RECORD_KEPT : find_record(walk, rules);

		op_walk_last_frame(walk)->is_return_address &= !is_trampoline;
		if (!prepare_for_caller(walk, address, record, may_skip) ||
		    !op_walk_add_user_frame(walk, address, true, 0))
			return OP_ROOT_CALLER_NOT_FOUND;
	}
}

enum op_stack_root op_join_frame_pointers(struct op_walk *walk, size_t index)
{
	return add_callers(walk, index, false) == OP_ROOT_WHOLE ? OP_ROOT_WHOLE : OP_ROOT_TOO_DEEP;
}

enum op_stack_root op_follow_frame_pointers(struct op_walk *walk)
{
	const struct op_sample *sample = walk->sample;

	if (!sample->user_chain.count)
		return OP_TRY_NEXT_PRODUCER;
	if (!op_walk_add_user_frame(walk, sample->user_chain.addresses[0], false, 0))
		return sample->mode == OP_MODE_KERNEL ? OP_ROOT_NO_USER_CONTEXT :
							OP_ROOT_CALLER_NOT_FOUND;

	enum op_stack_root root = add_callers(walk, 1, true);

	if (root != OP_TRY_NEXT_PRODUCER)
		return root;
	return walk->stack->count >= walk->longest_chain ? OP_ROOT_TOO_DEEP :
							   OP_ROOT_CALLER_NOT_FOUND;
}
