/* Decodes the entries of Go's function table: the record of a function, and its value tables. */
#ifndef LIBOP_IMAGE_ELF_GO_RECORD_H
#define LIBOP_IMAGE_ELF_GO_RECORD_H

#include "libop/image/elf/go_module.h"
#include "libutil/cursor.h"

enum { OP_GO_TOP_FRAME = 1 << 0, OP_GO_WRITES_STACK_POINTER = 1 << 1 };

/* The runtime's _func. Its offsets are not checked against the parts that they point into. */
struct op_go_record {
	uint64_t entry;
	uint64_t end; /* the next function's entry */
	uint32_t name; /* an offset into OP_GO_NAMES */
	uint32_t first_file; /* an index into OP_GO_UNITS, to which file numbers are added */
	uint8_t flags;

	/* These are offsets into OP_GO_VALUES, or 0 if there is no such table. */
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t inlined_calls; /* its values are indexes into the inline tree, or -1 */

	uint64_t inline_tree; /* an address, or 0 */
};

/*
 * Reads the part OP_GO_FUNCTIONS, and checks that its index is sorted and spans the module's code.
 * The functions below take only what it has accepted.
 */
bool op_go_read_functions(const struct op_go_module *module, struct op_buffer *functions);

/* An index of function_count gives the end of the last function. */
uint64_t op_go_entry(const struct op_go_module *module, const struct op_buffer *functions,
		     uint32_t index);

/* False if the record is damaged. */
bool op_go_record_at(const struct op_go_module *module, const struct op_buffer *functions,
		     uint32_t index, struct op_go_record *record);

/* Steps through a value table, which is a list of runs of addresses that share a value. */
struct op_go_runs {
	struct op_cursor cursor;
	uint32_t instruction_unit;
	bool has_begun;
	int32_t value;
	uint64_t end; /* of the current run, as an offset from the function's entry */
};

/* The table at an offset into values. It has no runs if that is 0 or out of bounds. */
struct op_go_runs op_go_runs_at(const struct op_buffer *values, uint32_t offset,
				uint32_t instruction_unit);

/* Moves to the next run. At the end it returns false, with cursor.failed set if it is damaged. */
bool op_go_next_run(struct op_go_runs *runs);

/* Finds the value at an offset from the function's entry. */
bool op_go_value_at(struct op_go_runs runs, uint64_t offset, int32_t *value);

#endif
