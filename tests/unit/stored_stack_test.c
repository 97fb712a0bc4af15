/*
 * The stack walker on registers and stack bytes that programs really had, for each architecture
 * and on any machine. tests/workloads/self_sampling.c made them.
 */
#include "libutil/cursor.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"
#include "tests/unit/walk_rig.h"

static const char *const true_stacks[] = {
	"leaf recursive recursive recursive start _start",
	"with_alloca start _start",
	"leaf with_alloca start _start",
	"leaf realigned start _start",
	"leaf without_cfi calls_assembly start _start",
	"leaf signal_handler trampoline system_call interrupted start _start",
	"never_returns ends_in_a_call start _start",
};

static void check_stack_pointers(const struct op_stack *stack, const struct op_sample *sample)
{
	uint64_t bottom = sample->registers->values[sample->registers->arch->stack_pointer];

	assert_int_equal(stack->frames[0].stack_pointer, bottom);
	for (size_t i = 1; i < stack->count; i++)
		assert_true(stack->frames[i].stack_pointer >= stack->frames[i - 1].stack_pointer);

	/* The copy reaches up to the stack pointer of _start. */
	assert_int_equal(stack->frames[stack->count - 1].stack_pointer,
			 bottom + sample->stack_size);
}

/* A copy that is too short gives the start of the true stack, and never a false frame. */
static void check_shorter_copies(struct walk_rig *rig, struct op_sample sample, const char *truth)
{
	while (sample.stack_size--) {
		const struct op_stack *stack = walk_rig_walk(rig, &sample);
		const char *names = walk_rig_names(rig);

		if (!op_after_prefix(truth, names))
			fail_msg("%zu bytes give \"%s\" for \"%s\"", sample.stack_size, names,
				 truth);
		assert_int_equal(stack->root,
				 strcmp(names, truth) ? OP_ROOT_TOO_DEEP : OP_ROOT_WHOLE);
	}
}

static void check_from_kernel(struct walk_rig *rig, struct op_sample sample, const char *truth)
{
	const uint64_t chain[] = { RIG_KERNEL_TEXT + 8, RIG_KERNEL_TEXT + 64 };
	auto_free char *expected = op_format("vmlinux vmlinux %s", truth);

	sample.mode = OP_MODE_KERNEL;
	sample.address = chain[0];
	sample.kernel_chain = (struct op_chain){ chain, OP_COUNT_OF(chain) };
	assert_int_equal(walk_rig_walk(rig, &sample)->root, OP_ROOT_WHOLE);
	assert_string_equal(walk_rig_names(rig), expected);
}

static void check_samples(const char *name, const struct op_unwind_arch *arch)
{
	auto_free char *program = op_format(OP_SOURCE_DIR "/tests/stacks/%s.elf", name);
	auto_free char *path = op_format(OP_SOURCE_DIR "/tests/stacks/%s.samples", name);
	auto_buffer struct op_buffer bytes = { 0 };
	struct walk_rig *rig = walk_rig_start(program, 0);

	assert_int_equal(op_read_file(AT_FDCWD, path, OP_MIB, &bytes), 0);

	struct op_cursor samples = op_buffer_cursor(&bytes);

	for (size_t i = 0; i < OP_COUNT_OF(true_stacks); i++) {
		const void *words =
			op_cursor_take(&samples, arch->sampled.count * sizeof(uint64_t));
		struct op_user_registers registers;
		struct op_sample sample = { .mode = OP_MODE_USER, .registers = &registers };

		sample.stack_size = (size_t)op_cursor_native64(&samples);
		sample.stack = op_cursor_take(&samples, sample.stack_size);
		assert_false(samples.failed);
		op_user_registers_decode(&registers, arch, words);
		sample.address = registers.pc;

		const struct op_stack *stack = walk_rig_walk(rig, &sample);

		assert_string_equal(walk_rig_names(rig), true_stacks[i]);
		assert_int_equal(stack->root, OP_ROOT_WHOLE);
		check_stack_pointers(stack, &sample);
		check_shorter_copies(rig, sample, true_stacks[i]);
		check_from_kernel(rig, sample, true_stacks[i]);
	}
	assert_int_equal(samples.left, 0);
	walk_rig_end(rig);
}

TEST(stored_x86_64_samples_give_their_true_stacks)
{
	check_samples("x86_64", &op_unwind_arch_x86_64);
}

TEST(stored_arm64_samples_give_their_true_stacks)
{
	check_samples("arm64", &op_unwind_arch_arm64);
}
