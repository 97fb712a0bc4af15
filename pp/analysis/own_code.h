/*
 * Tells the user's own code from that of the system, of runtimes and of libraries. It goes by where
 * the binary and the source file are, and by a few well-known namespaces.
 */
#ifndef PP_ANALYSIS_OWN_CODE_H
#define PP_ANALYSIS_OWN_CODE_H

#include "pp/model/stack.h"

#define OP_NO_SYMBOL UINT32_MAX

struct op_judged_file {
	uint64_t key; /* the address of its pooled path */
	bool is_known;
	bool is_own;
};

struct op_own_code {
	const struct op_profile *profile;
	bool takes_all; /* every frame counts as own */
	bool *is_own_symbol;
	bool *has_lines; /* by image */
	OP_TABLE(struct op_judged_file) files;
};

void op_own_code_init(struct op_own_code *own, const struct op_profile *profile);
void op_own_code_deinit(struct op_own_code *own);
#define auto_own_code op_auto(op_own_code_deinit)

/*
 * A function is judged by the file in which it begins, and a frame by the file of its current line.
 */
bool op_is_own_function(struct op_own_code *own, uint32_t symbol);
bool op_is_own_frame(struct op_own_code *own, struct op_inline_frame frame);

/* The point in a sample's stack where the user's own code calls other code. */
struct op_own_call {
	bool is_found;
	struct op_inline_frame frame;
	uint32_t callee; /* the function that it calls or inlines there, or OP_NO_SYMBOL */
};

/* In a stack with script frames, only those count as own. */
struct op_own_call op_innermost_own_call(struct op_own_code *own,
					 const struct op_profile_sample *sample);

#endif
