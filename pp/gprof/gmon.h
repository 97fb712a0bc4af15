/* gmon.out, the file that GNU gprof reads: a histogram of one binary, and its arcs. */
#ifndef PP_GPROF_GMON_H
#define PP_GPROF_GMON_H

#include "libutil/table.h"

struct op_gmon_hit {
	uint64_t key; /* the address */
	double samples;
};

struct op_gmon_call {
	uint64_t from;
	uint64_t to;
};

struct op_gmon_arc {
	struct op_gmon_call key;
	double samples;
};

struct op_gmon {
	/* These two must match the binary. */
	size_t address_size;
	bool is_big_endian;
	uint64_t low; /* the bounds of the functions that have hits */
	uint64_t high;

	OP_TABLE(struct op_gmon_hit) hits;
	OP_TABLE(struct op_gmon_arc) arcs;
};

void op_gmon_deinit(struct op_gmon *gmon);

/* Sorts the hits, after which no more can be added. */
void op_gmon_write(struct op_gmon *gmon, FILE *out);

#endif
