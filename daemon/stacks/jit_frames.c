#include "daemon/stacks/jit_frames.h"

#include "daemon/stacks/interpreters.h"

struct search {
	struct op_walk *walk;
	struct op_unwind_state *state;
	const struct op_interpreter *interpreter;
};

static enum op_guess_outcome follow_jitdump(struct op_walk *walk, struct op_unwind_state *state)
{
	struct op_unwind_slot *slot =
		op_unwind_tables_of_jitdump(walk->tables, walk->task, walk->time);
	bool was_called = op_walk_last_frame(walk)->is_return_address;
	struct op_unwind_state caller = *state;
	uint64_t start;

	if (!slot->lookup.is_done) {
		walk->must_wait |= !slot->is_overdue;
		return slot->is_overdue ? OP_CALLER_UNKNOWN : OP_CALLER_PENDING;
	}

	struct op_unwind_table *table =
		op_jit_cfi_find(slot->jit, state->registers.pc - was_called, walk->time, &start);
	const struct op_step *step =
		table ? op_unwind_table_step(table, OP_BY_TABLE,
					     (struct op_frame_place){ state->registers.pc - start,
								      was_called }) :
			NULL;

	if (!step || step->kind != OP_FRAME_ORDINARY ||
	    !op_unwind_by_rules(&caller, table, step, was_called))
		return OP_CALLER_UNKNOWN;

	enum op_verdict verdict = op_walk_check_caller(walk, caller.registers.pc, OP_ANY_CALL);

	if (verdict < OP_PLANTED)
		return verdict == OP_VERDICT_PENDING ? OP_CALLER_PENDING : OP_CALLER_UNKNOWN;
	*state = caller;
	return OP_CALLER_FOUND;
}

static bool is_in_loop(const struct search *search, struct op_place place)
{
	return place.image == search->interpreter->image &&
	       op_runtime_is_in_loop(&search->interpreter->runtime, place.offset);
}

/* A runtime enters JIT code by a call through a pointer. */
static enum op_guess_outcome check_entry(const struct search *search, uint64_t return_address)
{
	if (op_walk_find_place(search->walk, return_address, true).image !=
	    search->interpreter->image)
		return OP_CALLER_UNKNOWN;

	enum op_verdict verdict =
		op_walk_check_caller(search->walk, return_address, OP_CALL_TO_LAST_FRAME);

	if (verdict == OP_VERDICT_PENDING)
		return OP_CALLER_PENDING;
	return verdict == OP_MAY_REACH ? OP_CALLER_FOUND : OP_CALLER_UNKNOWN;
}

/* Whether the frame pointer leads to a record in this very frame. */
static bool keeps_record(const struct search *search)
{
	enum { LARGEST_FRAME = 1024 };
	struct op_unwind_state *state = search->state;
	struct op_frame_record record;

	if (op_unwind_frame_pointer(state) - op_unwind_stack_pointer(state) > LARGEST_FRAME ||
	    !op_unwind_read_frame_record(state, &record))
		return false;

	struct op_place caller = op_walk_find_place(search->walk, record.return_address, true);

	return (caller.mapping && caller.image->kind == OP_IMAGE_ANONYMOUS) ||
	       check_entry(search, record.return_address) != OP_CALLER_UNKNOWN;
}

/* Tries each of these words of the frame for its return address. The frame pointer is untouched. */
static enum op_guess_outcome scan_frame(const struct search *search, unsigned first, unsigned end,
					bool must_return_to_loop)
{
	struct op_unwind_state *state = search->state;
	const struct op_unwind_arch *arch = state->registers.arch;

	for (unsigned index = first; index < end && !op_has_link_register(arch); index++) {
		uint64_t slot = op_unwind_stack_pointer(state) + (uint64_t)index * arch->word_size;
		uint64_t word;

		if (slot == op_unwind_frame_pointer(state) || !op_unwind_load(state, slot, &word))
			break;
		if (must_return_to_loop &&
		    !is_in_loop(search, op_walk_find_place(search->walk, word, true)))
			continue;

		enum op_guess_outcome outcome = check_entry(search, word);

		if (outcome == OP_CALLER_FOUND) {
			state->registers.pc = word;
			state->registers.values[arch->stack_pointer] = slot + arch->word_size;
			state->doubted = UINT32_MAX;
		}
		if (outcome != OP_CALLER_UNKNOWN)
			return outcome;
	}
	return OP_CALLER_UNKNOWN;
}

/*
 * With -X perf, each run of the loop is called by a trampoline, whose frame is one word. The JIT
 * compiler of 3.13 and later makes code that the loop calls.
 */
static enum op_guess_outcome step_in_python(const struct search *search)
{
	enum { FIRST_WITH_JIT = 13, LARGEST_JIT_FRAME = 32 };
	const struct op_frame *frame = op_walk_last_frame(search->walk);
	struct op_unwind_state *state = search->state;

	if (op_unwind_frame_pointer(state) == op_unwind_stack_pointer(state))
		return OP_CALLER_UNKNOWN;
	if (frame->is_return_address && frame[-1].place.image == search->interpreter->image &&
	    (is_in_loop(search, frame[-1].place) ||
	     search->interpreter->runtime.process.python.minor_version < FIRST_WITH_JIT))
		return scan_frame(search, 1, 2, false);
	if (search->interpreter->runtime.process.python.minor_version < FIRST_WITH_JIT)
		return OP_CALLER_UNKNOWN;
	return scan_frame(search, 0, LARGEST_JIT_FRAME, true);
}

/* YJIT's frame is three saved registers, and a few more that it pushes around a call. */
static enum op_guess_outcome step_in_ruby(const struct search *search)
{
	enum { LARGEST_FRAME = 14 };

	return keeps_record(search) ? OP_CALLER_UNKNOWN :
				      scan_frame(search, 0, LARGEST_FRAME, false);
}

/*
 * Takes the step from the middle of the loop, as if the stack pointer were that many bytes higher.
 */
static enum op_guess_outcome step_as_loop(const struct search *search,
					  struct op_unwind_table *table, uint64_t extra_bytes)
{
	const struct op_runtime *runtime = &search->interpreter->runtime;
	const struct op_frame_place middle = { (runtime->loop[0].start + runtime->loop[0].end) / 2,
					       .was_called = true };
	const struct op_step *step = op_unwind_table_step(table, OP_BY_TABLE, middle);
	struct op_unwind_state caller = *search->state;

	caller.registers.values[caller.registers.arch->stack_pointer] += extra_bytes;
	if (step->kind != OP_FRAME_ORDINARY || !op_unwind_by_rules(&caller, table, step, true))
		return OP_CALLER_UNKNOWN;

	enum op_guess_outcome outcome = check_entry(search, caller.registers.pc);

	if (outcome == OP_CALLER_FOUND)
		*search->state = caller;
	return outcome;
}

/* The loop jumps to JIT code, which goes on in its frame and may enlarge that. */
static enum op_guess_outcome step_in_php(const struct search *search)
{
	enum { MOST_EXTRA_BYTES = 128, STACK_ALIGNMENT = 16 };
	enum op_guess_outcome outcome = OP_CALLER_UNKNOWN;

	if (!op_is_in_opcode_cache(op_walk_last_frame(search->walk)->place))
		return OP_CALLER_UNKNOWN;

	struct op_place loop =
		op_walk_find_place(search->walk, search->interpreter->code_address, false);
	struct op_frame_rules rules = { 0 };

	if (loop.image && loop.image == search->interpreter->image)
		rules = op_walk_find_table(search->walk, &loop);
	if (!rules.table)
		return search->walk->must_wait ? OP_CALLER_PENDING : OP_CALLER_UNKNOWN;
	for (uint64_t extra = 0; extra <= MOST_EXTRA_BYTES && outcome == OP_CALLER_UNKNOWN;
	     extra += STACK_ALIGNMENT)
		outcome = step_as_loop(search, rules.table, extra);
	return outcome;
}

enum op_guess_outcome op_find_jit_caller(struct op_walk *walk, struct op_unwind_state *state)
{
	static enum op_guess_outcome (*const steps[OP_SCRIPT_LANGUAGES])(const struct search *) = {
		[OP_PYTHON] = step_in_python,
		[OP_RUBY] = step_in_ruby,
		[OP_PHP] = step_in_php,
	};
	const struct op_process *process = walk->task->process;
	const struct search search = { walk, state, process->script.interpreter };
	enum op_guess_outcome outcome = OP_CALLER_UNKNOWN;

	if (op_walk_last_frame(walk)->place.image != process->jit_code)
		return OP_CALLER_UNKNOWN;
	if (process->jit_code->jit.dump)
		outcome = follow_jitdump(walk, state);
	if (outcome == OP_CALLER_UNKNOWN && search.interpreter &&
	    !search.interpreter->runtime.language->vm)
		outcome = steps[search.interpreter->runtime.process.language](&search);

	/* The same words may mean something else next time, so the step is not to be remembered. */
	if (outcome == OP_CALLER_FOUND)
		state->slots_read.return_address = 0;
	return outcome;
}
