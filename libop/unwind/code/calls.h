/* What is needed to check a return address: the call before it, and what that call can reach. */
#ifndef LIBOP_UNWIND_CODE_CALLS_H
#define LIBOP_UNWIND_CODE_CALLS_H

#include "libop/unwind/code/search.h"
#include "libop/unwind/rules/row.h"

struct op_call_site {
	uint64_t key; /* the return address */
	enum { OP_SITE_NO_CALL, OP_SITE_DIRECT, OP_SITE_INDIRECT, OP_SITE_UNREADABLE } kind;
	uint64_t target;
};

/* The code that can run in a function's frame. It includes the functions that it jumps to. */
struct op_reach {
	uint64_t key; /* the function's start */
	OP_VECTOR(struct op_code_range) ranges;
	OP_VECTOR(struct op_call_site) direct_calls;
	bool is_incomplete; /* as it is after an indirect jump */

	/* The user of this struct caches the function's bounds from the unwind tables here. */
	bool knows_extent;
	struct op_code_range extent;
};

/* Caches of both. All zeros is empty. */
struct op_calls {
	OP_TABLE(struct op_call_site) sites;
	OP_TABLE(struct op_reach) reaches;
	size_t size; /* in bytes */
};

void op_calls_deinit(struct op_calls *calls);

/* These two return NULL if some code has yet to be read. A result is valid until the next call. */
const struct op_call_site *op_calls_site(struct op_calls *calls, struct op_text *text,
					 uint64_t return_address);
struct op_reach *op_calls_reach(struct op_calls *calls, struct op_text *text, uint64_t start);

bool op_reach_includes(const struct op_reach *reach, uint64_t address);

#endif
