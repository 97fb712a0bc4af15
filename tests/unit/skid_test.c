/* Precise samples, whose stacks are taken some instructions after their address. */
#include "daemon/stacks/walker.h"
#include "tests/unit/unit.h"

#ifdef __x86_64__

#include <link.h>

/* Functions that never run: root calls outer, which calls inner. Each has a frame of its own size.
 */
__asm__(".pushsection .text\n"
	"skid_root: .cfi_startproc; .cfi_undefined rip; nop; nop; .cfi_endproc\n"
	"skid_outer: .cfi_startproc; .cfi_def_cfa_offset 32; nop; nop; .cfi_endproc\n"
	"skid_inner: .cfi_startproc; .cfi_def_cfa_offset 16; nop; nop; .cfi_endproc\n"
	".popsection");

extern const char skid_root[], skid_outer[], skid_inner[];

#define ROOT ((uintptr_t)skid_root)
#define OUTER ((uintptr_t)skid_outer)
#define INNER ((uintptr_t)skid_inner)
#define WORDS(...) \
	op_cursor_over((const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

#define STACK_IN_OUTER WORDS(0, 0, 0, ROOT + 1)
#define STACK_IN_INNER WORDS(0, OUTER + 1, 0, 0, 0, ROOT + 1)

enum { SP_INDEX = 7, IP_INDEX = 8, REGISTER_COUNT = 17 };

static int find_own_code(struct dl_phdr_info *info, size_t size, void *result)
{
	(void)size;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uint64_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && ROOT - start < segment->p_memsz)
			*(struct op_mapping *)result =
				(struct op_mapping){ .start = start,
						     .end = start + segment->p_memsz,
						     .offset = segment->p_offset };
	}
	return 1;
}

/* An empty stack stands for --unwind=fp. expected has a letter for each caller, innermost first. */
static void assert_callers(uint64_t address, struct op_cursor chain, struct op_cursor stack,
			   const char *expected)
{
	static struct op_walker walker;
	auto_close int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	const uint64_t registers[REGISTER_COUNT] = { [SP_INDEX] = 0x10000, [IP_INDEX] = address };
	struct op_kernel_code kernel = { .text = { .start = UINT64_C(1) << 63,
						   .end = UINT64_MAX } };
	struct op_mapping code = { 0 };
	struct op_process process = { 0 };
	const struct op_task task = { .process = &process };
	const struct op_record record = { .sample = { .address = address,
						      .mode = OP_MODE_USER,
						      .chain = chain,
						      .registers = stack.left ? registers : NULL,
						      .stack = stack.at,
						      .stack_size = stack.left } };
	char callers[8] = "";

	dl_iterate_phdr(find_own_code, &code);
	code.image = op_live_image_named(OP_IMAGE_FILE, "self");
	code.image->unwind_table = op_unwind_table_load(fd);
	code.image->table_state = OP_TABLE_READ;
	op_address_space_map(&process.space, &code);
	walker.kernel = &kernel;
	walker.longest_chain = PERF_MAX_STACK_DEPTH;

	assert_int_equal(op_walk_stack(&walker, &task, &record, true), OP_ROOT_WHOLE);
	assert_in_range(walker.frame_count, 0, sizeof(callers) - 1);
	for (size_t i = 0; i < walker.frame_count; i++) {
		uint64_t caller = walker.frames[i].place.offset - code.offset + code.start;

		callers[i] = '?';
		if (caller >= ROOT && caller < INNER + 2)
			callers[i] = "roi"[(caller - ROOT) / 2];
	}
	assert_string_equal(callers, expected);
	op_unwind_table_destroy(op_take(&code.image->unwind_table));
	op_address_space_release(process.space);
}

TEST(a_function_that_returned_during_the_skid_keeps_its_caller)
{
	assert_callers(INNER, WORDS(PERF_CONTEXT_USER, OUTER + 1), STACK_IN_OUTER, "or");
	assert_callers(INNER, WORDS(PERF_CONTEXT_USER, OUTER + 1, ROOT + 1),
		       op_cursor_over(NULL, 0), "or");
}

TEST(a_call_made_during_the_skid_is_not_in_the_stack)
{
	assert_callers(OUTER, WORDS(PERF_CONTEXT_USER, INNER), STACK_IN_INNER, "r");
	assert_callers(OUTER, WORDS(PERF_CONTEXT_USER, INNER, OUTER + 1, ROOT + 1),
		       op_cursor_over(NULL, 0), "r");
}

TEST(a_system_call_made_during_the_skid_is_not_in_the_stack)
{
	const uint64_t in_kernel = UINT64_C(1) << 63;

	assert_callers(OUTER,
		       WORDS(PERF_CONTEXT_KERNEL, in_kernel, in_kernel + 1, PERF_CONTEXT_USER,
			     OUTER + 1, ROOT + 1),
		       op_cursor_over(NULL, 0), "r");
}

TEST(registers_as_old_as_the_precise_address_are_walked_from_there)
{
	assert_callers(INNER, WORDS(PERF_CONTEXT_USER, OUTER + 1), STACK_IN_INNER, "or");
}

#endif
