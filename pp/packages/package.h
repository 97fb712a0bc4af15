/* A distribution's package. */
#ifndef PP_PACKAGES_PACKAGE_H
#define PP_PACKAGES_PACKAGE_H

#include "libutil/memory.h"

/* It owns its strings. What is unknown is NULL. */
struct op_os_package {
	char *name;
	char *version;
	char *architecture;
	char *source; /* the name of the source package that it was built from */
};

static inline void op_os_package_deinit(struct op_os_package *package)
{
	free(package->name);
	free(package->version);
	free(package->architecture);
	free(package->source);
	*package = (struct op_os_package){ 0 };
}
#define auto_os_package op_auto(op_os_package_deinit)

#endif
