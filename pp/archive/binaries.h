/* Puts an image's binary, debug files and sources where a report on the archive will look. */
#ifndef PP_ARCHIVE_BINARIES_H
#define PP_ARCHIVE_BINARIES_H

#include "pp/archive/tree.h"
#include "pp/names/image_files.h"

int op_archive_binary(struct op_archive_tree *tree, const struct op_profile *profile,
		      struct op_finder *finder, const struct op_profile_image *image,
		      const struct op_image_files *files, struct op_error *err);

/* Archives the source files of the sampled functions. Adds those that are not found to missing. */
int op_archive_sources(struct op_archive_tree *tree, const struct op_profile *profile,
		       const struct op_query *query, uint32_t image,
		       const struct op_image_files *files, struct op_string_pool *missing,
		       struct op_error *err);

#endif
