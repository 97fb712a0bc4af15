/* Tells whether a file is the runtime of one of the languages. */
#ifndef DAEMON_STACKS_PROBE_H
#define DAEMON_STACKS_PROBE_H

#include "daemon/script/language.h"

/* By a name like "python3" or "libjvm.so", or NULL. A runtime need not have such a name. */
const struct op_language *op_language_by_file_name(const char *path);

/*
 * The caller frees the result, which is NULL if the file is not a runtime. likely is the language
 * that the file's name suggests, or NULL.
 */
struct op_runtime *op_runtime_probe(int fd, const struct op_language *likely);

#endif
