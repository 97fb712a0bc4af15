#include "daemon/stacks/guess.h"

enum { LARGEST_SCANNED_FRAME = 4096 };

struct attempt {
	enum op_unwind_method method;
	bool is_last_resort; /* tables are tried twice: first trusted steps, then doubtful ones */
};

/*
 * The methods, in the order in which they are tried. A call may never return, so at a return
 * address it is safer to follow the code from the function's start than to a return.
 */
static const struct attempt after_call[] = {
	{ OP_BY_TABLE, false }, { OP_FROM_START, false }, { OP_TO_RETURN, false },
	{ OP_BY_TABLE, true },	{ OP_FROM_LABEL, false },
};
static const struct attempt after_interrupt[OP_COUNT_OF(after_call)] = {
	{ OP_BY_TABLE, false }, { OP_TO_RETURN, false },  { OP_FROM_START, false },
	{ OP_BY_TABLE, true },	{ OP_FROM_LABEL, false },
};

struct proposal {
	uint64_t pc;
	uint64_t stack_pointer;
};

struct search {
	struct op_walk *walk;
	const struct op_unwind_state *callee;
	bool was_called;
	struct op_unwind_state caller; /* according to the latest proposal */
	struct op_guess guess;

	/* What the attempts so far have shown. */
	struct proposal proposals[OP_COUNT_OF(after_call)];
	size_t proposal_count;
	bool has_exact_rules;
	bool keeps_frame_record;
	bool has_switched_stacks;
	bool wants_red_zone;
	bool ran_off_stack;
	bool seems_to_be_root;
	bool has_fallback;

	/* The first plausible proposal, used if none is confirmed. */
	struct op_unwind_state fallback;
};

/* The try_ and judge_ functions return true, through this one, once the outcome is decided. */
static bool settle(struct search *search, enum op_guess_outcome outcome)
{
	search->guess.outcome = outcome;
	return true;
}

static bool settle_provisionally(struct search *search)
{
	search->guess.is_provisional = true;
	return settle(search, OP_CALLER_FOUND);
}

static bool apply(struct search *search, struct op_frame_rules rules)
{
	search->caller = *search->callee;
	return op_unwind_by_rules(&search->caller, rules.table, rules.step, search->was_called);
}

static enum op_verdict check(struct search *search)
{
	return op_walk_check_caller(search->walk, search->caller.registers.pc,
				    OP_CALL_TO_LAST_FRAME);
}

/* Records the latest proposal, and returns whether an earlier method found the same caller. */
static bool is_seconded(struct search *search)
{
	struct proposal latest = { search->caller.registers.pc,
				   op_unwind_stack_pointer(&search->caller) };
	bool has_equal = false;

	for (size_t i = 0; i < search->proposal_count; i++)
		has_equal |= memcmp(&search->proposals[i], &latest, sizeof(latest)) == 0;
	search->proposals[search->proposal_count++] = latest;
	return has_equal;
}

static bool judge_ordinary(struct search *search, enum op_unwind_method method, enum op_trust trust)
{
	enum op_verdict verdict = check(search);
	bool is_agreed = is_seconded(search);

	if (verdict == OP_VERDICT_PENDING)
		return settle(search, OP_CALLER_PENDING);
	if (verdict == OP_REACHES || (verdict >= OP_PLANTED && (trust != OP_DOUBTFUL || is_agreed)))
		return settle(search, OP_CALLER_FOUND);
	if (verdict >= OP_PLANTED && !search->has_fallback) {
		search->fallback = search->caller;
		search->has_fallback = true;
	}

	/*
	 * The first function of a fiber has a return address of 0, or one that follows no call. A
	 * thunk may also push such an address itself, which is seen only by following it from its
	 * start.
	 */
	if (is_agreed && (search->was_called || method == OP_FROM_START) &&
	    (verdict == OP_NO_CALL || (search->has_exact_rules && !search->caller.registers.pc)))
		search->seems_to_be_root = true;
	return false;
}

/*
 * For Go functions that switch stacks. Their rules are valid only before the switch, so they are
 * believed only if they lead to a direct call of the function.
 */
static bool try_switching(struct search *search, struct op_frame_rules rules)
{
	bool leads_back = rules.step->kind == OP_FRAME_SWITCHING;
	enum op_verdict verdict = apply(search, rules) ? check(search) : OP_NOT_CODE;

	if (verdict == OP_VERDICT_PENDING)
		return settle(search, OP_CALLER_PENDING);
	if (verdict == OP_REACHES)
		return settle(search, OP_CALLER_FOUND);
	if (!leads_back)
		return settle(search, OP_CALLER_UNKNOWN);

	/* A call from C into Go continues the goroutine's stack as if the C code were not there. */
	if (verdict == OP_PLANTED) {
		search->guess.skips_frames = true;
		return settle(search, OP_CALLER_FOUND);
	}
	search->has_switched_stacks = true;
	return false;
}

static bool try_rules(struct search *search, enum op_unwind_method method,
		      struct op_frame_rules rules)
{
	const struct op_step step = *rules.step;

	search->keeps_frame_record |= step.keeps_frame_record;
	if (step.kind == OP_FRAME_SWITCHING || step.kind == OP_FRAME_LEAVING)
		return try_switching(search, rules);
	search->has_exact_rules |= step.trust == OP_EXACT;
	if (!apply(search, rules)) {
		search->wants_red_zone |= step.trust == OP_EXACT && search->caller.wanted_red_zone;
		search->ran_off_stack |= search->caller.ran_off_stack;
		return search->caller.ran_off_stack && step.trust != OP_DOUBTFUL &&
		       settle(search, OP_CALLER_BEYOND_COPY);
	}
	if (step.kind == OP_FRAME_ORDINARY)
		return judge_ordinary(search, method, step.trust);

	/* The other kinds of frame are not entered by a call, so there is no call to check. */
	search->guess.is_interrupted = op_step_resumes(&step);
	search->guess.is_provisional = step.trust == OP_DOUBTFUL;
	return settle(search, OP_CALLER_FOUND);
}

static bool try_method(struct search *search, struct attempt attempt)
{
	struct op_frame_rules rules = op_walk_find_rules(search->walk, attempt.method);

	if (!rules.step)
		return settle(search, OP_CALLER_PENDING);

	/* Code after clone looks like a thread's root. A later method may still find its caller. */
	search->seems_to_be_root |= rules.step->kind == OP_FRAME_ROOT;
	if (!op_step_has_rules(rules.step) ||
	    (attempt.method == OP_BY_TABLE &&
	     attempt.is_last_resort != (rules.step->trust == OP_DOUBTFUL)))
		return false;
	return try_rules(search, attempt.method, rules);
}

/*
 * OpenSSL's CFI reads the old stack pointer from the red zone, which the sample does not copy. The
 * frame holds the same value somewhere, so try each word in it that points up the stack.
 */
static bool try_words_for_red_zone(struct search *search)
{
	struct op_unwind_state guessing = *search->callee;
	uint64_t end = guessing.stack_start + guessing.stack_size;
	uint64_t first = op_unwind_stack_pointer(&guessing);
	uint64_t word;

	for (uint64_t at = first;
	     at - first < LARGEST_SCANNED_FRAME && op_unwind_load(&guessing, at, &word);
	     at += guessing.registers.arch->word_size) {
		if (word <= at || word >= end)
			continue;

		struct op_frame_rules rules = op_walk_find_rules(search->walk, OP_BY_TABLE);

		search->caller = *search->callee;
		search->caller.red_zone_guess = word;
		if (!rules.step || !op_unwind_by_rules(&search->caller, rules.table, rules.step,
						       search->was_called))
			continue;

		enum op_verdict verdict = check(search);

		search->caller.red_zone_guess = 0;
		search->caller.doubted = UINT32_MAX;
		if (verdict == OP_VERDICT_PENDING)
			return settle(search, OP_CALLER_PENDING);
		if (verdict >= OP_MAY_REACH)
			return settle_provisionally(search);
	}
	return false;
}

/* The frame pointer may point to this frame's record, to that of an outer frame, or to none. */
static bool try_frame_record(struct search *search)
{
	search->caller = *search->callee;
	if (!op_unwind_by_frame_record(&search->caller)) {
		search->ran_off_stack |= search->keeps_frame_record && search->caller.ran_off_stack;
		return false;
	}

	enum op_verdict verdict = check(search);

	if (verdict == OP_VERDICT_PENDING)
		return settle(search, OP_CALLER_PENDING);
	if (verdict == OP_REACHES || (verdict >= OP_PLANTED && search->keeps_frame_record))
		return settle(search, OP_CALLER_FOUND);
	if (verdict < OP_CALLS_ELSEWHERE || search->has_fallback)
		return false;
	search->guess.skips_frames = true;
	return settle_provisionally(search);
}

static bool try_all(struct search *search)
{
	const struct attempt *attempts = search->was_called ? after_call : after_interrupt;

	for (size_t i = 0; i < OP_COUNT_OF(after_call); i++) {
		if (try_method(search, attempts[i]))
			return true;
	}
	if (search->seems_to_be_root)
		return settle(search, OP_NO_CALLER);
	if (search->wants_red_zone && try_words_for_red_zone(search))
		return true;
	if (!search->has_exact_rules && try_frame_record(search))
		return true;
	if (search->has_switched_stacks)
		return settle(search, OP_CALLER_ON_OTHER_STACK);
	if (search->ran_off_stack)
		return settle(search, OP_CALLER_BEYOND_COPY);
	if (!search->has_fallback)
		return settle(search, OP_CALLER_UNKNOWN);
	search->caller = search->fallback;
	return settle_provisionally(search);
}

static __attribute__((noinline)) struct op_guess search_for_caller(struct op_walk *walk,
								   struct op_unwind_state *state)
{
	struct search search = { .walk = walk,
				 .callee = state,
				 .was_called = op_walk_last_frame(walk)->is_return_address };

	try_all(&search);
	if (search.guess.outcome == OP_CALLER_FOUND)
		*state = search.caller;
	return search.guess;
}

/*
 * Most code without tables keeps frame records. Following the code to a return is cheap. If that
 * agrees with the frame record, we need not make the costly search for the function's start.
 */
static enum op_guess_outcome try_return_past_record(struct op_walk *walk,
						    struct op_unwind_state *state)
{
	struct op_frame_record record;

	if (!op_unwind_read_frame_record(state, &record))
		return OP_CALLER_UNKNOWN;

	/*
	 * An interpreter recurses through one call site. If that has been checked, skip the
	 * lookups.
	 */
	if (record.return_address == walk->self_call && state->registers.pc == walk->self_call &&
	    walk->self_call && op_unwind_by_frame_record(state))
		return OP_CALLER_FOUND;

	struct op_frame_rules rules = op_walk_find_rules(walk, OP_TO_RETURN);

	if (!rules.step || !op_step_has_rules(rules.step))
		return rules.step ? OP_CALLER_UNKNOWN : OP_CALLER_PENDING;

	/* A rule that does not use the frame pointer confirms the frame record independently. */
	bool is_confirmed = rules.step->cfa.base != state->registers.arch->frame_pointer;
	bool is_only_record = rules.step->is_only_record;
	struct op_unwind_state caller;

	if (!is_only_record) {
		caller = *state;
		if (!op_unwind_by_rules(&caller, rules.table, rules.step,
					op_walk_last_frame(walk)->is_return_address) ||
		    caller.registers.pc != record.return_address ||
		    op_unwind_frame_pointer(&caller) != record.frame_pointer)
			return OP_CALLER_UNKNOWN;
	}

	enum op_verdict verdict = op_walk_check_caller(
		walk, record.return_address, is_confirmed ? OP_ANY_CALL : OP_CALL_TO_LAST_FRAME);

	if (verdict < OP_PLANTED)
		return verdict == OP_VERDICT_PENDING ? OP_CALLER_PENDING : OP_CALLER_UNKNOWN;
	if (is_only_record && state->registers.pc == record.return_address)
		walk->self_call = record.return_address;
	if (is_only_record)
		op_unwind_by_frame_record(state);
	else
		*state = caller;
	return OP_CALLER_FOUND;
}

struct op_guess op_guess_caller(struct op_walk *walk, struct op_unwind_state *state,
				enum op_frame_kind kind)
{
	struct op_guess guess = { .outcome = OP_CALLER_UNKNOWN };

	if (kind == OP_FRAME_UNDESCRIBED)
		guess.outcome = try_return_past_record(walk, state);
	return guess.outcome == OP_CALLER_UNKNOWN ? search_for_caller(walk, state) : guess;
}
