/* What the libFuzzer targets share. Each runs in a scratch directory. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <assert.h>

#include "libutil/cursor.h"
#include "libutil/file.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A 16-bit length and that many bytes, or all that are left. */
struct op_cursor take_piece(struct op_cursor *input);

void write_bytes(const char *path, const void *bytes, size_t size);

#endif
