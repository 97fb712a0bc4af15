/* Reads TGID.jo, the ELF file in which OProfile keeps the names of a process's JIT code. */
#ifndef LIBOP_ODB_JIT_SYMBOLS_H
#define LIBOP_ODB_JIT_SYMBOLS_H

#include "libutil/buffer.h"

/* Appends its functions as the lines of a perf map. */
int op_odb_read_jit_symbols(const char *path, struct op_buffer *map, struct op_error *err);

#endif
