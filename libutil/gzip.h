/* The gzip format, in memory. */
#ifndef LIBUTIL_GZIP_H
#define LIBUTIL_GZIP_H

#include "libutil/buffer.h"

/* Appends to packed. */
void op_gzip(const struct op_buffer *plain, struct op_buffer *packed);

#endif
