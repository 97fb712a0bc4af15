/* The profile source that reads sessions on disk, in any mix of formats. */
#ifndef PP_SOURCE_SESSION_SOURCE_H
#define PP_SOURCE_SESSION_SOURCE_H

#include "pp/source/segments/open_session.h"
#include "pp/source/source.h"

extern const struct op_profile_source op_session_source;

/* Returns the open sessions behind a profile, which must have been read by op_session_source. */
const struct op_sessions *op_profile_sessions(const struct op_profile *profile);

#endif
