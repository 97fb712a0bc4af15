/* The modules that are loaded, and where their code is. "root" is "" except in tests. */
#ifndef DAEMON_MACHINE_KERNEL_MODULES_H
#define DAEMON_MACHINE_KERNEL_MODULES_H

#include "daemon/machine/tasks/address_space.h"

struct op_loaded_module {
	char *name;
	uint64_t base;
	uint64_t size;
	uint64_t generation; /* differs each time that it is loaded */
	struct op_live_image *image; /* knows its sections */
	bool is_new; /* at the last change */
};

struct op_modules {
	OP_VECTOR_FIELDS(struct op_loaded_module);
};

/* Brings the list up to date with /proc/modules. True if it changed. */
bool op_modules_update(struct op_modules *modules, const char *root);
void op_modules_deinit(struct op_modules *modules);

/* The code sections of them all, for the caller to release. */
struct op_address_space *op_modules_map(const struct op_modules *modules);

/* Whether the module is still loaded as it was when the image was made. */
bool op_module_is_loaded(const char *root, const struct op_live_image *image);

#endif
