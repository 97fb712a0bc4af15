/* Gets debug files from debuginfod's cache, and from its servers only if DEBUGINFOD_URLS is set. */
#ifndef PP_NAMES_DEBUGINFOD_H
#define PP_NAMES_DEBUGINFOD_H

#include "libop/image/image.h"

/* Returns the file's path, which the caller frees, or NULL. label is for messages on stderr. */
char *op_debuginfod_find(const struct op_image_id *id, const char *label);

#endif
