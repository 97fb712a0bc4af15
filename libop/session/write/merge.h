/* Merges the windows of closed segments into longer ones, in new segments. No count changes. */
#ifndef LIBOP_SESSION_WRITE_MERGE_H
#define LIBOP_SESSION_WRITE_MERGE_H

#include "libop/session/format/manifest.h"

struct op_merge_job {
	int session_fd;
	int images_fd;
	const struct op_ownership *ownership;
	const struct op_run *run;
	const struct op_segment_info *sources; /* that follow each other */
	size_t source_count;
	uint64_t resolution_ns;

	uint32_t next_number; /* for a new segment; it is advanced */
	OP_VECTOR(struct op_segment_info) results; /* synced, but in no manifest; the caller's */
};

/* A damaged source is not merged, so that it stays as it is: the error's kind says so. */
int op_merge_segments(struct op_merge_job *job, struct op_error *err);

#endif
