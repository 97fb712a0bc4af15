/* The names in the type information (BTF) that a BPF program was loaded with. */
#ifndef DAEMON_SOURCE_PERF_BTF_H
#define DAEMON_SOURCE_PERF_BTF_H

#include "libutil/cursor.h"

/* It points into the data. NULL if there is no such type, or a kind unknown to us precedes it. */
const char *op_btf_type_name(struct op_cursor btf, uint32_t type_id);

#endif
