/*
 * The unwind table of one image. For each offset it gives the steps that may lead from a frame
 * there to its caller, and it can check such a caller against the code. Results are computed on
 * demand and cached. Only one thread may use a table.
 */
#ifndef LIBOP_UNWIND_TABLE_H
#define LIBOP_UNWIND_TABLE_H

#include "libop/unwind/sources.h"

struct op_unwind_table;

/* fd may be closed afterwards. Returns NULL unless it is an ELF file of a known architecture. */
struct op_unwind_table *op_unwind_table_load(int fd);

/* For one piece of JIT code, whose .eh_frame is written as if it followed that code. */
struct op_unwind_table *op_unwind_table_of_jit_code(const struct op_unwind_arch *arch,
						    struct op_cursor eh_frame, uint64_t code_size);
void op_unwind_table_destroy(struct op_unwind_table *table);

/* Estimates the memory that the table uses, in bytes. */
size_t op_unwind_table_size(const struct op_unwind_table *table);

/* The image's code. After a pending result, read the chunks in its wanted list and ask again. */
struct op_text *op_unwind_table_text(struct op_unwind_table *table);

/* A step and its rules are valid until the next step is asked for. */
const struct op_step *op_unwind_table_step(struct op_unwind_table *table,
					   enum op_unwind_method method,
					   struct op_frame_place place);
const struct op_rule *op_unwind_table_rules(const struct op_unwind_table *table,
					    const struct op_step *step);
struct op_cursor op_unwind_table_expression(const struct op_unwind_table *table,
					    const struct op_rule *rule);

/* Returns true unless the unwind information puts the two offsets in different functions. */
bool op_unwind_table_same_function(const struct op_unwind_table *table, uint64_t first,
				   uint64_t second);

/*
 * How plausible a return address is, judged by the call before it. The order matters: later
 * verdicts are stronger.
 */
enum op_verdict {
	OP_VERDICT_PENDING,
	OP_NOT_CODE,
	OP_NO_CALL,
	OP_CALLS_ELSEWHERE,
	OP_PLANTED, /* no call, but the kernel or a runtime makes functions return there */
	OP_MAY_REACH, /* the call is indirect, or leads to an indirect jump */
	OP_REACHES,
};

/* Checks only that there is a call, which is much cheaper. The best verdict is OP_MAY_REACH. */
enum op_verdict op_unwind_table_check_return(struct op_unwind_table *table, uint64_t return_offset);

/* Also checks that the call can lead to callee, which is NULL if that is in another image. */
enum op_verdict op_unwind_table_check_call(struct op_unwind_table *table, uint64_t return_offset,
					   const struct op_frame_place *callee);

/*
 * Finds a skipped frame: the call before return_offset goes to a function F, and F calls the
 * callee. is_only_one is cleared if there may be further frames between F and the callee.
 */
bool op_unwind_table_find_between(struct op_unwind_table *table, uint64_t return_offset,
				  struct op_frame_place callee, struct op_frame_place *between,
				  bool *is_only_one);

/*
 * Before Go 1.21, runtime.systemstack (the runner) keeps no frame record, so its caller is skipped.
 * We find that caller as the function that encloses the closure, provided that it calls the runner.
 */
bool op_unwind_table_find_by_closure(struct op_unwind_table *table, struct op_frame_place closure,
				     struct op_frame_place runner, struct op_frame_place *caller);

#endif
