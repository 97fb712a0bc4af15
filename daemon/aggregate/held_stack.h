/* A copy of a stack that lasts beyond its sample and its window. */
#ifndef DAEMON_AGGREGATE_HELD_STACK_H
#define DAEMON_AGGREGATE_HELD_STACK_H

#include "daemon/stacks/stack.h"

/* Its frames hold their images, but have no mappings, since those come and go. */
struct op_held_stack {
	unsigned references;
	enum op_wait_reason reason;
	enum op_stack_root root;
	size_t count;
	struct op_frame frames[];
};

/* It has one reference, which is the caller's. */
struct op_held_stack *op_held_stack_create(const struct op_stack *stack,
					   enum op_wait_reason reason);

/* Drops the reference in the slot, and takes one to the new stack. Both may be NULL. */
void op_held_stack_replace(struct op_held_stack **slot, struct op_held_stack *stack);

#endif
