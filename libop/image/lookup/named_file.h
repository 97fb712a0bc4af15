/* Finds the program or the library that a user means by a short name. */
#ifndef LIBOP_IMAGE_LOOKUP_NAMED_FILE_H
#define LIBOP_IMAGE_LOOKUP_NAMED_FILE_H

#include "libutil/error.h"

/*
 * name is a path, a file in the current directory, a program on PATH, or a library such as "libc"
 * or "libz.so.1". Returns the file's real path, which the caller frees, or NULL.
 */
char *op_find_named_file(const char *name, struct op_error *err);

#endif
