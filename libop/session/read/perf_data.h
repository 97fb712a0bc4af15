/* Recognizes perf's recordings, which opimport turns into sessions. */
#ifndef LIBOP_SESSION_READ_PERF_DATA_H
#define LIBOP_SESSION_READ_PERF_DATA_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/error.h"

/* "PERFILE2" on a little-endian machine. It is in the byte order of the one that wrote it. */
#define OP_PERF_MAGIC UINT64_C(0x32454c4946524550)

/* In either byte order. */
bool op_is_perf_magic(const char bytes[8]);

/* True also for the directory that "perf record --threads" makes. */
bool op_is_perf_data(const char *path);

/* If the path is such a recording, this fails, and says how to import it. */
int op_refuse_perf_data(const char *path, struct op_error *err);

#endif
