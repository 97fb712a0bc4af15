/* What one process's runtime said about the code it made: perf maps and jitdump files. */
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

/* Times are on CLOCK_MONOTONIC. */
struct op_jit_load {
	uint64_t start;
	uint64_t end;
	uint64_t time; /* when it was loaded; from a map, the earliest that can have been */
	uint64_t reach; /* the highest end so far, once sorted */
	size_t order;
	const char *name; /* NULL where code was taken away */
	bool is_timed;
	size_t first_line;
	size_t line_count;
	size_t first_byte; /* of its instructions, plus one; 0 if they are not kept */
};

struct op_jit_code {
	OP_VECTOR(struct op_jit_load) loads;
	OP_VECTOR(struct op_jit_line) lines;
	struct op_string_pool strings;
	bool wants_bytes; /* set before parsing */
	struct op_buffer bytes;
	unsigned machine; /* as in an ELF header; only from a jitdump */
	bool is_damaged;
	bool is_cut;
	uint64_t whole_until; /* if it is cut */
};

void op_jit_code_deinit(struct op_jit_code *code);

/* Both add to loads, and ignore a torn tail. A map's is left in the cursor. */
void op_perf_map_parse(struct op_jit_code *code, struct op_cursor *text, uint64_t time);
void op_jitdump_parse(struct op_jit_code *code, struct op_cursor *file);

struct op_jit_load *op_jit_code_add(struct op_jit_code *code, uint64_t start, uint64_t size,
				    uint64_t time, const char *name);

/* What the runtime said after this time is missing, so later samples get no names. */
void op_jit_code_cut(struct op_jit_code *code, uint64_t time);

/* Call once, after the last parse. */
void op_jit_code_finish(struct op_jit_code *code);

/*
 * The code at address for a sample taken between two times. NULL if there was none, or if it
 * changed in that span. In a map, which has no times, the last line written by then wins.
 */
const struct op_jit_load *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					   uint64_t from, uint64_t until);

/* NULL if the runtime gave none. */
const struct op_jit_line *op_jit_code_line(const struct op_jit_code *code,
					   const struct op_jit_load *load, uint64_t address);

#endif
