/* Writes the samples that a query selects into another session directory. */
#ifndef PP_ARCHIVE_SAMPLES_H
#define PP_ARCHIVE_SAMPLES_H

#include "libop/session/write/directory.h"
#include "pp/source/segments/open_session.h"

/* Returns the last component of the session's path. The caller frees it. */
char *op_session_name(const struct op_open_session *session);

/*
 * The copy is in our format, whatever the session's is. Once it is complete, it replaces any
 * session of the same name.
 */
int op_copy_samples(const struct op_open_session *session, const struct op_query *query,
		    const struct op_session_dir *dir, struct op_error *err);

#endif
