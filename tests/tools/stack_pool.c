#include "tests/tools/stack_pool.h"

#include <linux/perf_event.h>

#include "libop/image/elf/elf_symbols.h"
#include "libutil/file.h"

enum { SMALLEST_FUNCTION = 64, MOST_NEW_FRAMES = 5 };

int program_read(struct program *program, const char *path, struct op_error *err)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	auto_symtab struct op_symtab symtab = { 0 };
	GElf_Ehdr header;

	if (fd < 0)
		return op_fail_os(err, errno, "cannot read %s", path);

	auto_elf Elf *elf = op_elf_open(fd, err);

	if (!elf || op_elf_read_symbols(elf, fd, &symtab, err) < 0)
		return op_fail_within(err, "%s", path);
	program->id = op_elf_build_id(elf);
	if (!symtab.segments.count || !gelf_getehdr(elf, &header) || !program->id.kind)
		return op_fail(err, "%s is not a program with a build-id", path);

	uint64_t shift =
		PROGRAM_BASE + symtab.segments.items[0].offset - symtab.segments.items[0].address;

	program->path = realpath(path, NULL);
	program->root = header.e_entry + shift + 16;
	op_each (range, &symtab.ranges) {
		if (range->end - range->start >= SMALLEST_FUNCTION)
			op_vector_push(&program->functions, range->start + shift);
	}
	return program->functions.count ? 0 : op_fail(err, "%s has no functions", path);
}

void program_deinit(struct program *program)
{
	free(program->path);
	op_vector_deinit(&program->functions);
}

static uint64_t random_below(struct stack_pool *pool, uint64_t limit)
{
	pool->random_state ^= pool->random_state << 13;
	pool->random_state ^= pool->random_state >> 7;
	pool->random_state ^= pool->random_state << 17;
	return (pool->random_state >> 8) % limit;
}

/* A new stack shares all but its last few frames with an earlier one of its service. */
static void add_stack(struct stack_pool *pool, uint32_t services, const struct program *program)
{
	size_t index = pool->stacks.count;
	struct pooled_stack stack = { pool->addresses.count, 0, (uint32_t)(index % services), 0 };
	bool is_first = index < services;
	size_t fresh = is_first ? pool->usual_depth - 1 : 1 + random_below(pool, MOST_NEW_FRAMES);

	for (size_t i = 0; i < fresh; i++) {
		size_t function = random_below(pool, program->functions.count);

		op_vector_push(&pool->addresses,
			       program->functions.items[function] + 8 + 12 * random_below(pool, 4));
	}
	if (!is_first) {
		const struct pooled_stack *older =
			&pool->stacks.items[random_below(pool, index / services) * services +
					    stack.service];

		for (size_t i = 1 + random_below(pool, MOST_NEW_FRAMES); i + 1 < older->length; i++)
			op_vector_push(&pool->addresses, pool->addresses.items[older->first + i]);
	}
	op_vector_push(&pool->addresses, program->root);
	stack.length = pool->addresses.count - stack.first;
	stack.share_so_far =
		(index ? pool->stacks.items[index - 1].share_so_far : 0) + 1 / ((double)index + 1);
	op_vector_push(&pool->stacks, stack);
}

void stack_pool_fill(struct stack_pool *pool, size_t count, uint32_t services,
		     const struct program *programs, size_t program_count, uint64_t seed)
{
	pool->random_state = 88172645463325252ULL;
	for (size_t i = 0; i < count; i++)
		add_stack(pool, services, &programs[i % services % program_count]);
	pool->random_state += seed * 0x9e3779b97f4a7c15ULL;
}

void stack_pool_deinit(struct stack_pool *pool)
{
	op_vector_deinit(&pool->stacks);
	op_vector_deinit(&pool->addresses);
}

const struct pooled_stack *stack_pool_draw(struct stack_pool *pool)
{
	const uint64_t steps = UINT64_C(1) << 40;
	double point = (double)random_below(pool, steps) / (double)steps *
		       pool->stacks.items[pool->stacks.count - 1].share_so_far;

	return &pool->stacks.items[op_vector_count_up_to(&pool->stacks, share_so_far, point)];
}
