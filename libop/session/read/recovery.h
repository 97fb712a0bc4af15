/* Rebuilds a damaged, missing or outdated manifest from the indexes of the segments. */
#ifndef LIBOP_SESSION_READ_RECOVERY_H
#define LIBOP_SESSION_READ_RECOVERY_H

#include "libop/session/read/segment.h"

/*
 * Like op_manifest_read, but rebuilds a damaged or missing manifest in memory, and adds a warning
 * to its last run. It fails as NOT_FOUND only if there is no segment either.
 */
int op_manifest_load(int session_fd, struct op_manifest *manifest, struct op_error *err);

/*
 * A writer calls this before it removes the segments that the manifest does not list. It adds those
 * with later windows than the manifest knows of, and renames those that cannot be read.
 */
int op_manifest_adopt_unlisted(int session_fd, struct op_manifest *manifest, struct op_error *err);

/* Whether the directory holds a manifest or a segment, or may hold one but cannot be read. */
bool op_is_session(const char *path);

/* Fills in the totals of a segment that is open, from its index. segment may be NULL. */
void op_segment_info_complete(struct op_segment_info *info, const struct op_segment *segment);

#endif
