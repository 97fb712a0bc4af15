/* Merges the windows of closed segments into longer ones, in new segments. No count changes. */
#ifndef LIBOP_SESSION_WRITE_MERGE_H
#define LIBOP_SESSION_WRITE_MERGE_H

#include "libop/session/format/manifest.h"

struct op_merge_job {
	int session_fd;
	int images_fd;
	const struct op_ownership *ownership;
	const struct op_run *run;
	const struct op_segment_info *sources; /* consecutive segments of that run */
	size_t source_count;
	uint64_t resolution_ns;

	uint32_t next_number; /* the number for the next new segment; merging advances it */
	OP_VECTOR(struct op_segment_info) results; /* the caller lists and frees them */
};

/*
 * Writes and syncs the new segments, and leaves the sources alone. If merging would lose something,
 * it fails: as DAMAGED or NOT_FOUND for damage, and as UNSUPPORTED for data of a later opscope.
 */
int op_merge_segments(struct op_merge_job *job, struct op_error *err);

#endif
