/* A damaged manifest costs only itself: the segments say what they are. */
#ifndef LIBOP_SESSION_RECOVERY_H
#define LIBOP_SESSION_RECOVERY_H

#include "libop/session/segment.h"

/* As op_manifest_read, but makes a damaged one anew, in memory, with a warning in its last run. */
int op_manifest_load(int session_fd, struct op_manifest *manifest, struct op_error *err);

/* Fills in the totals of a segment that is open, from its index. segment may be NULL. */
void op_segment_info_complete(struct op_segment_info *info, const struct op_segment *segment);

#endif
