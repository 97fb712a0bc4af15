/* Writes the samples that a query selects, and their names, into another session directory. */
#ifndef PP_ARCHIVE_SAMPLES_H
#define PP_ARCHIVE_SAMPLES_H

#include "libop/session/write/directory.h"
#include "pp/names/image_files.h"
#include "pp/source/segments/open_session.h"

/* Returns the last component of the session's path. The caller frees it. */
char *op_session_name(const struct op_open_session *session);

/*
 * The copy is in our format, whatever the session's is. Once it is complete, it replaces any
 * session of the same name.
 */
int op_copy_samples(const struct op_open_session *session, const struct op_query *query,
		    const struct op_session_dir *dir, struct op_error *err);

/* Copies the image's symbols or JIT map into the image store. */
int op_copy_names(const struct op_profile_image *image, const struct op_image_files *files,
		  const struct op_session_dir *dir, struct op_error *err);

/* Copies a file of any size into the image store. */
int op_copy_to_store(const struct op_profile_image *image, int fd, const char *suffix,
		     const struct op_session_dir *dir, struct op_error *err);

#endif
