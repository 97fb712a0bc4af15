/* Debug files from debuginfod: from its cache, and from servers only if DEBUGINFOD_URLS is set. */
#ifndef PP_NAMES_DEBUGINFOD_H
#define PP_NAMES_DEBUGINFOD_H

#include "libop/image/image.h"

/* The path of the file, or NULL. label is for the progress shown on stderr. The caller frees it. */
char *op_debuginfod_find(const struct op_image_id *id, const char *label);

#endif
