/* Tells whether a file is the runtime of one of the languages. */
#ifndef DAEMON_STACKS_PROBE_H
#define DAEMON_STACKS_PROBE_H

#include "daemon/script/runtime.h"

/* Whether the file has a name like "python3" or "libruby.so". A runtime need not have one. */
bool op_is_runtimes_name(const char *path);

/* NULL if the file is no runtime. Otherwise the caller frees it. */
struct op_runtime *op_runtime_probe(int fd, bool has_runtimes_name);

#endif
