/*
 * What an address in JIT code means depends on the time, so a merged window keeps the moments of
 * such samples. Those between two changes of a process's code share one, and so still add up.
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
	bool is_known;
	OP_VECTOR(struct op_jit_change) changes; /* in order */
};

struct op_jit_epoch_key {
	uint64_t history;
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

void op_jit_moments_begin(struct op_jit_moments *moments, uint64_t window_start);

/* A moment of that window at which the image's code was as in the millisecond from "time". */
uint32_t op_jit_moments_find(struct op_jit_moments *moments, const struct op_image_id *image,
			     uint64_t time);
void op_jit_moments_deinit(struct op_jit_moments *moments);

#endif
