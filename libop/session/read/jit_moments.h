/*
 * A JIT compiler reuses addresses, so an entry in JIT code has a moment: the millisecond of its
 * window in which it was sampled. Merging must keep those. It gives one moment to all samples of an
 * epoch, the time between two changes of a process's code, so that they still add up to one entry.
 */
#ifndef LIBOP_SESSION_READ_JIT_MOMENTS_H
#define LIBOP_SESSION_READ_JIT_MOMENTS_H

#include "libop/session/format/window.h"

struct op_jit_change {
	uint64_t time;
};

struct op_jit_history {
	struct op_image_id key;
	bool is_read;
	bool is_known; /* false if its JIT file is too large, is cut, or cannot be read */
	OP_VECTOR(struct op_jit_change) changes; /* sorted by time */
};

/* Identifies an epoch by how often the code had changed at the start and end of a millisecond. */
struct op_jit_epoch_key {
	uint64_t history; /* an index into the histories */
	uint64_t changes_by_start;
	uint64_t changes_by_end;
};

struct op_jit_epoch {
	struct op_jit_epoch_key key;
	uint32_t moment;
};

/* Set images_fd, and leave the rest zero. */
struct op_jit_moments {
	int images_fd;
	uint64_t window_start; /* on CLOCK_MONOTONIC, like all these times */
	OP_TABLE(struct op_jit_history) histories;
	OP_TABLE(struct op_jit_epoch) epochs;
};

/* Call at the start of each merged window. */
void op_jit_moments_begin(struct op_jit_moments *moments, uint64_t window_start);

/* Returns a moment of that window at which the image had the same code as at the given time. */
uint32_t op_jit_moments_find(struct op_jit_moments *moments, const struct op_image_id *image,
			     uint64_t time);
void op_jit_moments_deinit(struct op_jit_moments *moments);

#endif
