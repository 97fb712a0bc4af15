/*
 * User frames, unwound from the sample's registers and its copy of the stack. Exact rules are
 * simply followed. Any other step is a guess, and so is every step of a walk that has failed once.
 */
#include "daemon/stacks/jit_frames.h"
#include "daemon/stacks/stages.h"
#include "daemon/stacks/vm_frames.h"

#define GOES_ON OP_TRY_NEXT_PRODUCER
#define OFF_THE_CHAIN SIZE_MAX

struct unwinding {
	struct op_walk *walk;
	struct op_unwind_state state;
	bool checks_all;
	bool has_unchecked_frames;
	bool is_last_unchecked;
	bool has_left_copy;
	bool has_left_stack;

	/*
	 * The frames from this index on stay only if the walk does not fail. 0 if there are none.
	 */
	size_t first_provisional;

	/*
	 * The entry of the kernel's user chain that comes from where the frame pointer now points.
	 */
	size_t chain_index;
};

struct frame_pointers {
	uint64_t stack;
	uint64_t frame;
};

static inline bool add_frame(struct unwinding *unwinding, bool is_return_address)
{
	return op_walk_add_user_frame(unwinding->walk, unwinding->state.registers.pc,
				      is_return_address,
				      op_unwind_stack_pointer(&unwinding->state));
}

/* On arm64, Go's record starts below the stack pointer, where its saved value cannot be read. */
static bool has_passed_record(const struct op_unwind_state *state, struct frame_pointers old)
{
	uint64_t return_slot = old.frame + state->registers.arch->word_size;

	return op_unwind_frame_pointer(state) != old.frame ||
	       (return_slot >= old.stack && return_slot < op_unwind_stack_pointer(state));
}

/* A step past a record must lead to the caller that the kernel has read from it. */
static void keep_up_with_chain(struct unwinding *unwinding, struct frame_pointers old)
{
	const struct op_chain *chain = &unwinding->walk->sample->user_chain;
	size_t index = unwinding->chain_index;

	if (!has_passed_record(&unwinding->state, old))
		return;
	if (index < chain->count && chain->addresses[index] == unwinding->state.registers.pc)
		unwinding->chain_index++;
	else
		unwinding->chain_index = OFF_THE_CHAIN;
}

static enum op_stack_root leave_copy(struct unwinding *unwinding)
{
	unwinding->has_left_copy = true;
	if (unwinding->chain_index == OFF_THE_CHAIN)
		return OP_ROOT_TOO_DEEP;
	return op_join_frame_pointers(unwinding->walk, unwinding->chain_index);
}

static enum op_stack_root add_unchecked_caller(struct unwinding *unwinding, bool has_stepped)
{
	if (!has_stepped && unwinding->state.ran_off_stack)
		return leave_copy(unwinding);
	unwinding->has_unchecked_frames = unwinding->is_last_unchecked = true;
	return has_stepped && add_frame(unwinding, true) ? GOES_ON : OP_ROOT_CALLER_NOT_FOUND;
}

static enum op_stack_root require_call_before(struct unwinding *unwinding, uint64_t address)
{
	enum op_verdict verdict = op_walk_check_caller(unwinding->walk, address, OP_ANY_CALL);

	if (verdict == OP_VERDICT_PENDING)
		return OP_ROOT_SKIPPED;
	return verdict <= OP_NO_CALL ? OP_ROOT_CALLER_NOT_FOUND : GOES_ON;
}

/* Most JIT compilers keep frame records. */
static enum op_stack_root step_without_file(struct unwinding *unwinding)
{
	enum op_guess_outcome outcome = op_find_jit_caller(unwinding->walk, &unwinding->state);

	if (outcome != OP_CALLER_UNKNOWN)
		return outcome == OP_CALLER_FOUND ? add_unchecked_caller(unwinding, true) :
						    OP_ROOT_SKIPPED;

	bool has_stepped = op_unwind_by_frame_record(&unwinding->state);
	enum op_stack_root root = GOES_ON;

	if (has_stepped && unwinding->checks_all)
		root = require_call_before(unwinding, unwinding->state.registers.pc);
	return root == GOES_ON ? add_unchecked_caller(unwinding, has_stepped) : root;
}

static enum op_stack_root add_guessed_caller(struct unwinding *unwinding, struct op_guess guess,
					     enum op_frame_kind kind)
{
	struct op_walk *walk = unwinding->walk;

	if (guess.is_provisional && !unwinding->first_provisional)
		unwinding->first_provisional = walk->stack->count;
	if (kind == OP_FRAME_PLACEHOLDER && op_walk_last_frame(walk)->is_return_address) {
		walk->stack->count--;
		op_walk_add_gap(walk);
	} else if (guess.skips_frames &&
		   !op_walk_add_frame_between(walk, unwinding->state.registers.pc)) {
		op_walk_add_gap(walk);
	}
	unwinding->is_last_unchecked = false;
	return add_frame(unwinding, !guess.is_interrupted) ? GOES_ON : OP_ROOT_CALLER_NOT_FOUND;
}

static struct op_guess guess_caller(struct unwinding *unwinding, enum op_frame_kind kind)
{
	struct op_walk *walk = unwinding->walk;

	if (!op_is_in_builtin(walk, kind))
		return op_guess_caller(walk, &unwinding->state, kind);

	struct op_unwind_state frameless = unwinding->state;
	struct op_guess guess = op_guess_caller(walk, &unwinding->state, kind);

	if ((!guess.skips_frames && guess.outcome != OP_CALLER_UNKNOWN) ||
	    !op_step_out_of_builtin(walk, &frameless))
		return guess;
	unwinding->state = frameless;
	return (struct op_guess){ .outcome = OP_CALLER_FOUND };
}

static enum op_stack_root step_by_guess(struct unwinding *unwinding, enum op_frame_kind kind)
{
	/* Before a guess builds on a return address, check that a call really precedes it. */
	if (kind <= OP_FRAME_ORDINARY && unwinding->is_last_unchecked) {
		enum op_stack_root root =
			require_call_before(unwinding, unwinding->state.registers.pc);

		if (root != GOES_ON)
			return root;
	}

	struct op_guess guess = guess_caller(unwinding, kind);

	/* A signal handler returns to the start of a trampoline, which no call precedes. */
	if (kind == OP_FRAME_TRAMPOLINE)
		op_walk_last_frame(unwinding->walk)->is_return_address = false;
	switch (guess.outcome) {
	case OP_CALLER_FOUND:
		return add_guessed_caller(unwinding, guess, kind);
	case OP_CALLER_PENDING:
		return OP_ROOT_SKIPPED;
	case OP_CALLER_BEYOND_COPY:
	case OP_CALLER_ON_OTHER_STACK:
		unwinding->has_left_stack = guess.outcome == OP_CALLER_ON_OTHER_STACK;
		return leave_copy(unwinding);
	case OP_NO_CALLER:
		return OP_ROOT_WHOLE;
	default:
		return OP_ROOT_CALLER_NOT_FOUND;
	}
}

/* No table says where the entry function ends, so this may be a later one, which has a caller. */
static enum op_stack_root step_near_entry(struct unwinding *unwinding)
{
	struct op_guess guess =
		op_guess_caller(unwinding->walk, &unwinding->state, OP_FRAME_UNDESCRIBED);

	if (guess.outcome == OP_CALLER_FOUND && !guess.skips_frames)
		return add_guessed_caller(unwinding, guess, OP_FRAME_UNDESCRIBED);
	return guess.outcome == OP_CALLER_PENDING ? OP_ROOT_SKIPPED : OP_ROOT_WHOLE;
}

/* The kernel's chain is of no use beyond such frames, since it would give them no names. */
static enum op_stack_root leave_vm(struct unwinding *unwinding, enum op_vm_outcome outcome)
{
	unwinding->chain_index = OFF_THE_CHAIN;
	if (outcome != OP_VM_HAS_CALLER)
		return outcome == OP_VM_BEYOND_COPY ? leave_copy(unwinding) :
						      OP_ROOT_CALLER_NOT_FOUND;

	enum op_stack_root root = require_call_before(unwinding, unwinding->state.registers.pc);

	unwinding->is_last_unchecked = false;
	if (root != GOES_ON)
		return root;
	return add_frame(unwinding, true) ? GOES_ON : OP_ROOT_CALLER_NOT_FOUND;
}

static enum op_stack_root step(struct unwinding *unwinding)
{
	struct op_walk *walk = unwinding->walk;
	struct op_unwind_state *state = &unwinding->state;
	struct op_frame_rules rules = op_walk_find_rules(walk, OP_BY_TABLE);

	if (rules.state != OP_RULES_FOUND)
		return rules.state == OP_RULES_LOADING ? OP_ROOT_SKIPPED : OP_ROOT_CALLER_NOT_FOUND;
	state->ran_off_stack = false;
	if (op_may_be_vm_frame(walk, rules.step)) {
		enum op_vm_outcome outcome = op_add_vm_frames(
			walk, state, walk->stack->count <= walk->memos->first_frame + 2);

		if (outcome != OP_VM_NOT_ITS_FRAME)
			return leave_vm(unwinding, outcome);
	}
	if (!rules.step)
		return step_without_file(unwinding);
	if (op_walk_is_at_root(walk, rules.step))
		return rules.step->kind == OP_FRAME_UNDESCRIBED ? step_near_entry(unwinding) :
								  OP_ROOT_WHOLE;
	if (unwinding->checks_all || !op_unwind_is_sure(state, rules.step))
		return step_by_guess(unwinding, rules.step->kind);
	return add_unchecked_caller(
		unwinding, op_unwind_by_rules(state, rules.table, rules.step,
					      op_walk_last_frame(walk)->is_return_address));
}

static enum op_stack_root add_frames(struct unwinding *unwinding, uint64_t pc)
{
	const struct op_walk *walk = unwinding->walk;
	const struct op_sample *sample = walk->sample;
	struct op_stack *stack = walk->stack;
	bool in_kernel = sample->mode == OP_MODE_KERNEL;
	enum op_stack_root root = GOES_ON;

	op_unwind_begin(&unwinding->state, sample->registers, sample->stack, sample->stack_size);
	unwinding->state.registers.pc = pc;
	if (sample->captured)
		unwinding->state.pages = sample->captured->pages;
	unwinding->chain_index = sample->registers->arch->has_frame_records ? 1 : OFF_THE_CHAIN;
	op_memos_begin_walk(walk->memos, walk->task, stack);

	/* During exec and exit, the user registers refer to memory that is gone. */
	if ((in_kernel && !sample->stack_size) || !add_frame(unwinding, false))
		return in_kernel ? OP_ROOT_NO_USER_CONTEXT : OP_ROOT_CALLER_NOT_FOUND;
	while (root == GOES_ON) {
		struct frame_pointers old = { op_unwind_stack_pointer(&unwinding->state),
					      op_unwind_frame_pointer(&unwinding->state) };

		root = op_memos_complete(walk->memos, &unwinding->state, stack) ? OP_ROOT_WHOLE :
										  step(unwinding);
		keep_up_with_chain(unwinding, old);
	}
	if (root == OP_ROOT_WHOLE && !unwinding->has_left_copy && !walk->has_vm_frames)
		op_memos_remember(walk->memos, walk->task, stack);
	if (stack->count == OP_MAX_FRAMES && root != OP_ROOT_WHOLE)
		return OP_ROOT_TOO_DEEP;
	if (root == OP_ROOT_CALLER_NOT_FOUND && unwinding->first_provisional)
		stack->count = unwinding->first_provisional;
	return root;
}

static enum op_stack_root unwind_from(struct op_walk *walk, uint64_t pc)
{
	struct unwinding unwinding = { .walk = walk };
	size_t kernel_frames = walk->stack->count;
	enum op_stack_root root = add_frames(&unwinding, pc);

	/* Some rule was wrong, and the frames after it may be false. */
	if (root == OP_ROOT_CALLER_NOT_FOUND && unwinding.has_unchecked_frames) {
		walk->stack->count = kernel_frames;
		unwinding = (struct unwinding){ .walk = walk, .checks_all = true };
		root = add_frames(&unwinding, pc);
	}

	/* No larger copy would have helped. */
	return root == OP_ROOT_TOO_DEEP && unwinding.has_left_stack ? OP_ROOT_CALLER_NOT_FOUND :
								      root;
}

/*
 * For a precise sample, the kernel puts the precise address into the registers. With recent PEBS
 * the other registers are of the same moment, but with IBS and older PEBS they are of the later
 * interrupt. The sample does not say which, so the interrupt's address is tried second.
 */
static enum op_stack_root unwind_precise_sample(struct op_walk *walk)
{
	const struct op_sample *sample = walk->sample;
	uint64_t interrupted = sample->user_chain.count ? sample->user_chain.addresses[0] : 0;
	enum op_stack_root root = unwind_from(walk, sample->registers->pc);

	if (root == OP_ROOT_WHOLE || !interrupted || interrupted == sample->address)
		return root;

	size_t first_count = walk->stack->count;

	walk->stack->count = 0;
	root = unwind_from(walk, interrupted);

	/* A walk that starts in the wrong function soon fails, so the longer one is believed. */
	if (root == OP_ROOT_WHOLE || walk->stack->count > first_count)
		return root;
	walk->stack->count = 0;
	return unwind_from(walk, sample->registers->pc);
}

enum op_stack_root op_unwind_stack_copy(struct op_walk *walk)
{
	const struct op_sample *sample = walk->sample;

	if (!sample->registers)
		return OP_TRY_NEXT_PRODUCER;
	walk->thumb_bit = sample->registers->arch->thumb_bit;
	if (sample->is_precise && sample->mode == OP_MODE_USER)
		return unwind_precise_sample(walk);
	return unwind_from(walk, sample->registers->pc);
}
