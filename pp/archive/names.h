/* Fills the image store of another session directory. */
#ifndef PP_ARCHIVE_NAMES_H
#define PP_ARCHIVE_NAMES_H

#include "libop/session/write/directory.h"
#include "pp/names/image_files.h"

/* Copies the image's symbols or JIT map into the image store. */
int op_copy_names(const struct op_profile_image *image, const struct op_image_files *files,
		  const struct op_session_dir *dir, struct op_error *err);

/* Copies a file of any size into the image store. */
int op_copy_to_store(const struct op_profile_image *image, int fd, const char *suffix,
		     const struct op_session_dir *dir, struct op_error *err);

#endif
