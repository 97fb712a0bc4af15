/* The gzip format, in memory. */
#ifndef LIBUTIL_GZIP_H
#define LIBUTIL_GZIP_H

#include "libutil/buffer.h"

/* The values are zlib's compression levels. */
enum op_gzip_effort { OP_GZIP_FAST = 1, OP_GZIP_SMALL = 4 };

/* Appends to packed. */
void op_gzip(const struct op_buffer *plain, enum op_gzip_effort effort, struct op_buffer *packed);

#endif
