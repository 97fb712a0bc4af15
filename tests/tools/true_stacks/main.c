/*
 * true-stacks [--from-start | --hold-threads] [--emulator NAME] PROGRAM [ARGUMENTS]
 *
 * Steps through a program, and at each instruction compares the collector's stack with the true
 * one. The program sends itself SIGUSR2 where that is to begin and to end. The frames that it has
 * at the first of these are taken on trust until they return, unless it is stepped from its start.
 * With --hold-threads it sends one more before those, at which its other threads are stopped.
 *
 * Prints each place whose stack is not whole or has a false frame, once, and then the totals.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "daemon/stacks/walker.h"
#include "libutil/path.h"
#include "tests/tools/true_stacks/shadow.h"

enum { STACK_COPY_SIZE = 32 * 1024, LONGEST_CHAIN = 127 };

enum result { WHOLE, WHOLE_WITH_GAP, TRUNCATED, FALSE, RESULTS };

static const char *const result_names[RESULTS] = { "whole", "gap", "truncated", "false" };

struct reported_place {
	uint64_t key; /* the address of its last frame, times RESULTS, plus its result */
};

struct trial {
	struct target *target;
	struct op_user_registers registers;
	struct shadow shadow;

	struct op_machine machine;
	struct op_walker walker;
	int lookup_done_fd;

	size_t counts[RESULTS];
	OP_TABLE(struct reported_place) reported;
};

static void learn_mappings(struct trial *trial)
{
	struct op_pids pids = { &trial->target->pid, 1, 1 };
	struct op_error error;
	const struct op_machine_options options = {
		.host = &trial->target->host,
		.target = OP_TARGET_PROCESS,
		.kernel.image = op_live_image_named(OP_IMAGE_KERNEL, OP_KERNEL_IMAGE),
		.lookup_done_fd = trial->lookup_done_fd,
	};

	memset(&trial->walker, 0, sizeof(trial->walker));
	if (op_machine_init(&trial->machine, &options, &error) < 0 ||
	    op_walker_init(&trial->walker, 0, &trial->machine, LONGEST_CHAIN, &error) < 0)
		errx(1, "%s", error.message);
	op_machine_start(&trial->machine, &pids);
}

static void forget_mappings(struct trial *trial)
{
	op_walker_deinit(&trial->walker);
	op_machine_deinit(&trial->machine);
}

/* As the kernel does it. */
static size_t follow_frame_pointers(struct trial *trial, uint64_t *chain)
{
	const struct op_unwind_arch *arch = trial->registers.arch;
	uint64_t record = trial->registers.values[arch->frame_pointer];
	size_t count = 1;

	chain[0] = trial->registers.pc;
	while (arch->has_frame_records && count < LONGEST_CHAIN) {
		uint8_t bytes[2 * sizeof(uint64_t)];
		struct op_cursor words = op_cursor_over(
			bytes, trial->target->read_memory(trial->target, record, bytes,
							  2 * (size_t)arch->word_size));

		record = op_cursor_fixed(&words, arch->word_size);
		chain[count] = op_cursor_fixed(&words, arch->word_size);
		if (words.failed)
			break;
		count++;
	}
	return count;
}

static const struct op_stack *walk(struct trial *trial)
{
	static uint8_t copy[STACK_COPY_SIZE];
	struct target *target = trial->target;
	const struct op_user_registers *registers = &trial->registers;
	uint64_t stack_pointer = registers->values[registers->arch->stack_pointer];
	uint64_t chain[LONGEST_CHAIN];
	struct op_record record = {
		.time = target->host.now(&target->host),
		.pid = target->pid,
		.tid = target->pid,
		.sample = { .address = registers->pc,
			    .mode = OP_MODE_USER,
			    .user_chain = { chain, follow_frame_pointers(trial, chain) },
			    .registers = registers,
			    .stack = copy,
			    .stack_size = target->read_memory(target, stack_pointer, copy,
							      sizeof(copy)) },
	};
	struct op_placed_sample placed = op_machine_place(&trial->machine, &record);
	const struct op_stack *stack;
	eventfd_t lookups;

	if (!placed.place.mapping) {
		forget_mappings(trial);
		learn_mappings(trial);
		record.time = target->host.now(&target->host);
		placed = op_machine_place(&trial->machine, &record);
	}
	while (!(stack = op_walk_stack(&trial->walker, &placed, NULL)))
		eventfd_read(trial->lookup_done_fd, &lookups);
	return stack;
}

/* 0 for a gap. */
static uint64_t address_of(const struct op_frame *frame)
{
	const struct op_mapping *mapping = frame->place.mapping;

	return mapping ? mapping->start + frame->place.offset - mapping->offset : 0;
}

/* Of a caller that was inferred from the code, perhaps only the function is known. */
static bool is_true_frame(const struct op_frame *frame, uint64_t true_address)
{
	const struct op_unwind_slot *slot = frame->place.image->unwind_tables[0];
	uint64_t distance = true_address - address_of(frame);

	if (!distance || frame->is_return_address || !slot || !slot->table)
		return !distance;
	return op_unwind_table_same_function(slot->table, frame->place.offset,
					     frame->place.offset + distance);
}

static enum result compare(const struct op_stack *stack, const struct shadow *shadow)
{
	size_t left = shadow->callers.count;
	bool has_gap = false;

	for (size_t i = 1; i < stack->count; i++) {
		const struct op_frame *frame = &stack->frames[i];
		bool follows_gap = !address_of(&stack->frames[i - 1]);

		has_gap |= follows_gap;
		if (!address_of(frame))
			continue;
		while (follows_gap && left &&
		       !is_true_frame(frame, shadow->callers.items[left - 1].address))
			left--;
		if (!left || !is_true_frame(frame, shadow->callers.items[--left].address))
			return FALSE;
	}
	if (stack->root != OP_ROOT_WHOLE)
		return TRUNCATED;
	if (left)
		return FALSE;
	return has_gap ? WHOLE_WITH_GAP : WHOLE;
}

static void report(struct trial *trial, enum result result, const struct op_stack *stack)
{
	size_t place = result == TRUNCATED ? stack->count - 1 : 0;
	uint64_t key = address_of(&stack->frames[place]) * RESULTS + result;

	if (op_table_find(&trial->reported, &key))
		return;
	op_table_get(&trial->reported, &key);
	printf("%s:", result_names[result]);
	for (size_t i = 0; i < stack->count; i++)
		printf(" %s+%#" PRIx64, op_base_name(stack->frames[i].place.image->path),
		       stack->frames[i].place.offset);
	printf(" (at %#" PRIx64 "; true callers:", trial->registers.pc);
	for (size_t left = trial->shadow.callers.count; left; left--)
		printf(" %#" PRIx64, trial->shadow.callers.items[left - 1].address);
	printf(")\n");
}

static void check_stack(struct trial *trial)
{
	const struct op_stack *stack = walk(trial);
	enum result result = compare(stack, &trial->shadow);

	trial->counts[result]++;
	if (result != WHOLE)
		report(trial, result, stack);
}

static void run_to_marker(struct target *target)
{
	for (int signal = 0; signal != SIGUSR2;) {
		signal = target->run(target, false, signal);
		if (signal == TARGET_HAS_EXITED)
			errx(1, "the program has sent no SIGUSR2");
	}
}

static void take_first_frames(struct trial *trial)
{
	trial->target->read_registers(trial->target, &trial->registers);
	forget_mappings(trial);
	learn_mappings(trial);

	const struct op_stack *stack = walk(trial);

	if (stack->root != OP_ROOT_WHOLE) {
		report(trial, TRUNCATED, stack);
		errx(1, "the first stack is not whole");
	}
	for (size_t i = stack->count - 1; i > 0; i--)
		op_vector_push(&trial->shadow.callers,
			       ((struct true_frame){ address_of(&stack->frames[i]),
						     stack->frames[i].stack_pointer, false }));
}

static void step_through(struct trial *trial, int markers_left)
{
	struct target *target = trial->target;

	for (int signal = 0; markers_left;) {
		struct op_user_registers before = trial->registers;

		check_stack(trial);

		int stop = target->run(target, true, signal);

		if (stop == TARGET_HAS_EXITED)
			return;
		target->read_registers(target, &trial->registers);
		if (signal)
			shadow_enter_handler(&trial->shadow, target, &before, &trial->registers);
		else if (trial->registers.pc != before.pc)
			shadow_follow_instruction(&trial->shadow, target, &before,
						  &trial->registers);
		markers_left -= stop == SIGUSR2;
		signal = stop == SIGTRAP || stop == SIGUSR2 ? 0 : stop;
	}
}

int main(int argc, char **argv)
{
	static struct trial trial;
	char **words = argv + 1;
	bool from_start = argc > 1 && strcmp(*words, "--from-start") == 0;
	bool holds_threads = argc > 1 && strcmp(*words, "--hold-threads") == 0;

	words += from_start + holds_threads;
	if (!*words)
		errx(2, "usage: true-stacks [--from-start | --hold-threads] [--emulator NAME] "
			"PROGRAM [ARGUMENTS]");
	if (strcmp(*words, "--emulator") == 0 && words[1] && words[2])
		trial.target = start_emulated(words[1], words[2]);
	else
		trial.target = start_traced(words);
	trial.lookup_done_fd = eventfd(0, EFD_CLOEXEC);
	trial.target->read_registers(trial.target, &trial.registers);
	learn_mappings(&trial);
	if (holds_threads) {
		run_to_marker(trial.target);
		hold_other_threads(trial.target);
	}
	if (!from_start) {
		run_to_marker(trial.target);
		take_first_frames(&trial);
	}
	step_through(&trial, from_start ? 2 : 1);
	for (size_t i = 0; i < RESULTS; i++)
		printf("%s=%zu%c", result_names[i], trial.counts[i], i + 1 < RESULTS ? ' ' : '\n');
	forget_mappings(&trial);
	shadow_deinit(&trial.shadow);
	op_table_deinit(&trial.reported);
	return 0;
}
