/*
 * How often each instruction of one binary ran, which is what an optimizer wants to know. Branch
 * records give that directly. Plain samples give an estimate for each basic block.
 */
#ifndef PP_CODE_EXECUTION_H
#define PP_CODE_EXECUTION_H

#include "libop/unwind/arch/arch.h"
#include "pp/names/image_files.h"

struct op_counted_instruction {
	uint64_t address;
	enum op_flow flow;
	bool starts_block;
	uint64_t samples;
	uint64_t runs; /* only their ratios mean anything */
	uint64_t fell_through; /* to the next instruction; 0 without branch records */
};

struct op_counted_function {
	uint64_t key; /* its address */
	const char *name; /* as in the file */
	uint64_t entries; /* on the scale of runs */
	uint64_t end; /* of the instructions, which stop early at one that is not understood */
	OP_VECTOR(struct op_counted_instruction) instructions;
};

/* A jump or a call. An end that is in none of the binary's functions is 0. */
struct op_counted_branch {
	struct {
		uint64_t from;
		uint64_t to;
	} key;
	uint64_t count;
	uint64_t mispredicted;
};

struct op_execution {
	const struct op_profile *profile;
	uint32_t image;
	struct op_finder finder;
	struct op_image_files files;
	const struct op_unwind_arch *arch;

	/* op_execution_count fills in the rest. The functions end up sorted by address. */
	bool has_branch_records;
	OP_VECTOR(struct op_counted_function) functions;
	OP_TABLE(struct op_counted_branch) branches;

	/*
	 * The number of the binary's samples or straight runs, and of those that do not match its
	 * code.
	 */
	uint64_t evidence;
	uint64_t misfits;
};

/* Chooses the binary that the profile is of, and opens it. Call deinit even if this fails. */
int op_execution_init(struct op_execution *execution, const struct op_profile *profile,
		      const struct op_query *query, struct op_error *err);
void op_execution_count(struct op_execution *execution);
void op_execution_deinit(struct op_execution *execution);

static inline const char *op_execution_label(const struct op_execution *execution)
{
	return execution->profile->images.items[execution->image].label;
}

/* These return NULL if there is none at the address. */
struct op_counted_function *op_execution_function(const struct op_execution *execution,
						  uint64_t address);
struct op_counted_instruction *op_execution_instruction(const struct op_execution *execution,
							uint64_t address);

#endif
