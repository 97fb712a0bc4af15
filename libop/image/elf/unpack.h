/* Decompresses kernel modules and MiniDebugInfo, up to 1 GB of output. */
#ifndef LIBOP_IMAGE_ELF_UNPACK_H
#define LIBOP_IMAGE_ELF_UNPACK_H

#include <stddef.h>

#include "libutil/error.h"

/* Decompresses gzip, xz or zstd data into a memfd, and returns its descriptor. */
int op_unpack(const void *bytes, size_t size, struct op_error *err);

/* Opens a regular file, unpacking it if its name ends in .gz, .xz or .zst. */
int op_open_unpacked(const char *path, struct op_error *err);

#endif
