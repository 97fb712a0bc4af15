/* A damaged, missing or outdated manifest costs only itself: the segments say what they are. */
#ifndef LIBOP_SESSION_READ_RECOVERY_H
#define LIBOP_SESSION_READ_RECOVERY_H

#include "libop/session/read/segment.h"

/*
 * As op_manifest_read, but makes a damaged or missing one anew, in memory, with a warning in its
 * last run. It fails as NOT_FOUND only if there is no segment either.
 */
int op_manifest_load(int session_fd, struct op_manifest *manifest, struct op_error *err);

/*
 * For a writer, before it removes the segments that the manifest does not list. Those with later
 * windows than it knows of are added to it, and those that cannot be read are renamed.
 */
int op_manifest_adopt_unlisted(int session_fd, struct op_manifest *manifest, struct op_error *err);

/* Whether the directory holds a manifest or a segment, or may hold one that we cannot see. */
bool op_is_session(const char *path);

/* Fills in the totals of a segment that is open, from its index. segment may be NULL. */
void op_segment_info_complete(struct op_segment_info *info, const struct op_segment *segment);

#endif
