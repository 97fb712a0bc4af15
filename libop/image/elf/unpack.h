/*
 * Packed files: compressed modules, and the MiniDebugInfo inside binaries. At most 1 GB unpacked.
 */
#ifndef LIBOP_IMAGE_ELF_UNPACK_H
#define LIBOP_IMAGE_ELF_UNPACK_H

#include <stddef.h>

#include "libutil/error.h"

/* A descriptor of the unpacked bytes, for gzip, xz and zstd. */
int op_unpack(const void *bytes, size_t size, struct op_error *err);

/* Opens a regular file, unpacking it if its name ends in .gz, .xz or .zst. */
int op_open_unpacked(const char *path, struct op_error *err);

#endif
