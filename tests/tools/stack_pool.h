/* Made-up call stacks through the functions of real programs, some far commoner than others. */
#ifndef TESTS_TOOLS_STACK_POOL_H
#define TESTS_TOOLS_STACK_POOL_H

#include "libop/image/symtab.h"

/* Where each service has its program's file mapped. */
#define PROGRAM_BASE UINT64_C(0x10000000)

struct program {
	char *path;
	struct op_image_id id;
	uint64_t root; /* a return address in its start-up code */
	OP_VECTOR(uint64_t) functions;
};

int program_read(struct program *program, const char *path, struct op_error *err);
void program_deinit(struct program *program);

struct pooled_stack {
	size_t first; /* in addresses, which have the innermost frame first */
	size_t length;
	uint32_t service;
	double share_so_far;
};

struct stack_pool {
	uint64_t usual_depth; /* set it before filling */
	OP_VECTOR(struct pooled_stack) stacks;
	OP_VECTOR(uint64_t) addresses;
	uint64_t random_state;
};

/* Service N runs program N modulo their number. The stacks are the same whatever the seed. */
void stack_pool_fill(struct stack_pool *pool, size_t count, uint32_t services,
		     const struct program *programs, size_t program_count, uint64_t seed);
void stack_pool_deinit(struct stack_pool *pool);

/* By Zipf's law: the Nth stack comes 1/N times as often as the first. */
const struct pooled_stack *stack_pool_draw(struct stack_pool *pool);

#endif
