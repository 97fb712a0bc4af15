/* Keeps the symbols of a kernel module, from kallsyms or else from its installed file. */
#ifndef DAEMON_STORE_KEEP_MODULE_H
#define DAEMON_STORE_KEEP_MODULE_H

#include "daemon/machine/images/live_image.h"
#include "daemon/store/keep_env.h"

/* Reading kallsyms is slow, so one reading serves all the modules that were loaded before it. */
struct op_kallsyms_cache {
	struct op_module_symbols symbols;
	uint64_t read_at; /* since the epoch; 0 if it has not been read */
};

enum op_keep_outcome op_keep_module(const struct op_keep_env *env, struct op_kallsyms_cache *cache,
				    const struct op_live_image *image, struct op_error *err);

#endif
