/* The modules that are loaded, each with its image. */
#ifndef DAEMON_MACHINE_KERNEL_MODULES_H
#define DAEMON_MACHINE_KERNEL_MODULES_H

#include "daemon/machine/images/address_space.h"

struct op_loaded_module {
	struct op_host_module load;
	struct op_live_image *image; /* NULL while it is loading */
	bool is_new; /* at the last update */
};

struct op_modules {
	OP_VECTOR_FIELDS(struct op_loaded_module);
};

/* Brings the list up to date with the host's. True if it changed. */
bool op_modules_update(struct op_modules *modules, const struct op_host *host);
void op_modules_deinit(struct op_modules *modules);

/* The code sections of them all, for the caller to release. Loading ones map to no image. */
struct op_address_space *op_modules_map(const struct op_modules *modules);

/* Whether the module is still loaded, and has not been reloaded since its image was made. */
bool op_module_is_loaded(const struct op_host *host, const struct op_live_image *image);

#endif
