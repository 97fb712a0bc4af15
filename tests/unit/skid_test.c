/* Precise samples, whose stacks are taken some instructions after their address. */
#include "tests/unit/unit.h"
#include "tests/unit/walk_rig.h"

/* Three functions of this program never run, and only have CFI for frames of 8, 32 and 16 bytes. */
#define PROGRAM OP_SOURCE_DIR "/tests/stacks/x86_64.elf"

#define WORDS(...)                                             \
	((struct op_chain){ (const uint64_t[]){ __VA_ARGS__ }, \
			    sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t) })

/* The first two begin with a call of this size. */
enum { CALL = 5 };

#define STACK_IN_OUTER WORDS(0, 0, 0, root + CALL)
#define STACK_IN_INNER WORDS(0, outer + CALL, 0, 0, 0, root + CALL)

/* As with --unwind=fp. */
#define NO_COPY ((struct op_chain){ 0 })

static struct walk_rig *rig;
static uint64_t root, outer, inner;

static uint64_t address_of(const char *function)
{
	op_each (range, &rig->symbols.ranges) {
		if (strcmp(op_symtab_name(&rig->symbols, range), function) == 0)
			return range->start;
	}
	fail_msg("there is no %s", function);
	return 0;
}

static void start(void)
{
	rig = walk_rig_start(PROGRAM, 0);
	root = address_of("root");
	outer = address_of("outer");
	inner = address_of("inner");
}

static void assert_stack(uint64_t address, struct op_chain user_chain, struct op_chain copy,
			 const char *expected)
{
	struct op_user_registers registers = { .arch = &op_unwind_arch_x86_64, .pc = address };
	const struct op_sample sample = {
		.address = address,
		.mode = OP_MODE_USER,
		.is_precise = true,

		/* As if the thread had gone on to make a system call. */
		.kernel_chain = WORDS(RIG_KERNEL_TEXT, RIG_KERNEL_TEXT + 1),
		.user_chain = user_chain,
		.registers = copy.count ? &registers : NULL,
		.stack = copy.addresses,
		.stack_size = copy.count * sizeof(uint64_t),
	};

	op_user_registers_set(&registers, registers.arch->stack_pointer, 0x10000);
	assert_int_equal(walk_rig_walk(rig, &sample)->root, OP_ROOT_WHOLE);
	assert_string_equal(walk_rig_names(rig), expected);
}

TEST(a_function_that_returned_during_the_skid_keeps_its_caller)
{
	start();
	assert_stack(inner, WORDS(outer + CALL), STACK_IN_OUTER, "inner outer root");
	assert_stack(inner, WORDS(outer + CALL, root + CALL), NO_COPY, "inner outer root");
	walk_rig_end(rig);
}

TEST(a_call_made_during_the_skid_is_not_in_the_stack)
{
	start();
	assert_stack(outer, WORDS(inner), STACK_IN_INNER, "outer root");
	assert_stack(outer, WORDS(inner, outer + CALL, root + CALL), NO_COPY, "outer root");
	walk_rig_end(rig);
}

TEST(a_system_call_made_during_the_skid_is_not_in_the_stack)
{
	start();
	assert_stack(outer, WORDS(outer + CALL, root + CALL), NO_COPY, "outer root");
	walk_rig_end(rig);
}

TEST(registers_as_old_as_the_precise_address_are_walked_from_there)
{
	start();
	assert_stack(inner, WORDS(outer + CALL), STACK_IN_INNER, "inner outer root");
	walk_rig_end(rig);
}
