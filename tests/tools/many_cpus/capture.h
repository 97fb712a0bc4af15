/* The kernel's own records of one real process, to be replayed. */
#ifndef TESTS_TOOLS_MANY_CPUS_CAPTURE_H
#define TESTS_TOOLS_MANY_CPUS_CAPTURE_H

#include "daemon/source/perf/sampler.h"

/* The kernel writes only the valid part of a stack, and leaves a hole after it. So does this. */
struct raw_record {
	int32_t pid;
	bool is_sample;
	size_t hole_start;
	size_t hole_size;
	struct op_buffer bytes; /* without the hole */
};

struct raw_records {
	OP_VECTOR_FIELDS(struct raw_record);
};

struct capture {
	struct op_plan plan;
	struct op_sampler sampler; /* for its layout */
	struct raw_records beginning; /* the exec and the mappings */
	struct raw_records samples;
};

/* Runs the command, and keeps the records of its process with the most samples. */
int capture_command(struct capture *capture, const struct op_words *command,
		    struct op_notices *notices, struct op_error *err);
void capture_deinit(struct capture *capture);

#endif
