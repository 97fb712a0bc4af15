/*
 * The unwind table of one image: for each offset, the steps that may lead from a frame there to its
 * caller, and the means to check that caller. Answers are worked out on demand, and cached. A table
 * is for one thread.
 */
#ifndef LIBOP_UNWIND_TABLE_H
#define LIBOP_UNWIND_TABLE_H

#include "libop/unwind/sources.h"

struct op_unwind_table;

/* Where a frame is in its image. */
struct op_frame_place {
	uint64_t offset; /* on 32-bit Arm, a return address keeps its Thumb bit */
	bool was_called; /* it is a return address */
};

/* fd may be closed afterwards. NULL unless it is an ELF file for a known architecture. */
struct op_unwind_table *op_unwind_table_load(int fd);

/* For one piece of JIT code, whose .eh_frame is written as if it followed that code. */
struct op_unwind_table *op_unwind_table_of_jit_code(const struct op_unwind_arch *arch,
						    struct op_cursor eh_frame, uint64_t code_size);
void op_unwind_table_destroy(struct op_unwind_table *table);

/* Roughly, in bytes. */
size_t op_unwind_table_size(const struct op_unwind_table *table);

/* Its code. After an answer that is pending, read what this wants, add it, and ask again. */
struct op_text *op_unwind_table_text(struct op_unwind_table *table);

/* A step and its rules are valid until the next step is asked for. */
const struct op_step *op_unwind_table_step(struct op_unwind_table *table,
					   enum op_unwind_method method,
					   struct op_frame_place place);
const struct op_rule *op_unwind_table_rules(const struct op_unwind_table *table,
					    const struct op_step *step);
struct op_cursor op_unwind_table_expression(const struct op_unwind_table *table,
					    const struct op_rule *rule);

/* False only if a table puts the two offsets in different functions. */
bool op_unwind_table_same_function(const struct op_unwind_table *table, uint64_t first,
				   uint64_t second);

/* Whether a call comes before a return address, and whether it can lead to the callee's frame. */
enum op_verdict {
	OP_VERDICT_PENDING,
	OP_NOT_CODE,
	OP_NO_CALL,
	OP_CALLS_ELSEWHERE,
	OP_PLANTED, /* no call, but the kernel or a runtime makes functions return there */
	OP_MAY_REACH, /* by way of a pointer */
	OP_REACHES,
};

/* Where the call leads is left open, which is much cheaper. So it is OP_MAY_REACH at best. */
enum op_verdict op_unwind_table_check_return(struct op_unwind_table *table, uint64_t return_offset);

/* callee is NULL if it is in another image. */
enum op_verdict op_unwind_table_check_call(struct op_unwind_table *table, uint64_t return_offset,
					   const struct op_frame_place *callee);

/*
 * For a call that does not lead straight to the callee: finds the frame between the two, if the
 * function that was called calls the callee's. It may also have got there by way of others.
 */
bool op_unwind_table_find_between(struct op_unwind_table *table, uint64_t return_offset,
				  struct op_frame_place callee, struct op_frame_place *between,
				  bool *is_only_one);

/*
 * Before Go 1.21, runtime.systemstack keeps no frame record, which hides its caller. But that is
 * the function whose closure it runs, if that function has a call to it.
 */
bool op_unwind_table_find_by_closure(struct op_unwind_table *table, struct op_frame_place closure,
				     struct op_frame_place runner, struct op_frame_place *caller);

#endif
