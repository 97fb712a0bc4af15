/* The JIT code of one process, as described by its perf map and jitdump files. */
#ifndef LIBOP_IMAGE_JIT_JIT_CODE_H
#define LIBOP_IMAGE_JIT_JIT_CODE_H

#include "libutil/buffer.h"
#include "libutil/cursor.h"
#include "libutil/string_pool.h"

struct op_jit_line {
	uint64_t offset; /* from the start of the code */
	const char *file;
	unsigned line;
};

#define OP_JIT_ANY_TIME UINT64_MAX

/* One piece of code that was loaded or unloaded. Times are on CLOCK_MONOTONIC. */
struct op_jit_load {
	uint64_t start;
	uint64_t end;
	uint64_t time; /* when it was loaded; for a perf map, the earliest possible time */
	uint64_t reach; /* the highest end up to this load, which bounds a search among overlaps */
	size_t order;
	const char *name; /* NULL if the code was unloaded or moved away */
	bool is_timed;
	size_t first_line;
	size_t line_count;
	size_t first_byte; /* offset plus one of its machine code in bytes; 0 if not kept */
};

struct op_jit_code {
	OP_VECTOR(struct op_jit_load) loads;
	OP_VECTOR(struct op_jit_line) lines;
	struct op_string_pool strings;
	bool wants_bytes; /* set before parsing */
	struct op_buffer bytes;
	unsigned machine; /* the ELF e_machine, known only from a jitdump */
	bool is_damaged;
	bool is_cut;
	uint64_t whole_until; /* if is_cut, the time up to which the records are complete */
};

void op_jit_code_deinit(struct op_jit_code *code);

/* Both add to loads and ignore an incomplete last record. A perf map's stays in the cursor. */
void op_perf_map_parse(struct op_jit_code *code, struct op_cursor *text, uint64_t time);
void op_jitdump_parse(struct op_jit_code *code, struct op_cursor *file);

struct op_jit_load *op_jit_code_add(struct op_jit_code *code, uint64_t start, uint64_t size,
				    uint64_t time, const char *name);

/* Notes that the records after this time are missing, so later samples get no names. */
void op_jit_code_cut(struct op_jit_code *code, uint64_t time);

/* Call once, after the last parse. */
void op_jit_code_finish(struct op_jit_code *code);

/*
 * Finds the code at address for a sample taken between from and until. Returns NULL if there was
 * none, or if it changed in that span. A perf map has no timestamps, so the last line that was
 * written by then wins.
 */
const struct op_jit_load *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					   uint64_t from, uint64_t until);

/* Returns NULL if the runtime gave no line for the address. */
const struct op_jit_line *op_jit_code_line(const struct op_jit_code *code,
					   const struct op_jit_load *load, uint64_t address);

#endif
