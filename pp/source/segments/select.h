/* Reads the segments of sessions, and adds up the samples that a query selects. */
#ifndef PP_SOURCE_SEGMENTS_SELECT_H
#define PP_SOURCE_SEGMENTS_SELECT_H

#include "pp/source/segments/open_session.h"

/* Damage causes a warning, and only the samples in the damaged parts are lost. */
int op_select_samples(struct op_profile *profile, const struct op_query *query,
		      struct op_sessions *sessions, struct op_error *err);

/*
 * Reads some windows of a segment that has just been opened. Origins keep their whole context, and
 * a sample's slice is its window's index among these.
 */
int op_select_windows(struct op_profile *profile, const struct op_query *query,
		      const struct op_open_session *session, struct op_segment *segment,
		      size_t first, size_t count, struct op_error *err);

/* Whether the query selects the segment's entries with this event, image and context. */
bool op_query_selects(const struct op_query *query, const struct op_segment *segment,
		      const struct op_entry_key *key);

#endif
