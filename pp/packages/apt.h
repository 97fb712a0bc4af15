/* Finds the name of a debug package in the lists that apt has downloaded. It uses no network. */
#ifndef PP_PACKAGES_APT_H
#define PP_PACKAGES_APT_H

#include "libop/image/dwarf/debug_file.h"
#include "pp/packages/package.h"

struct op_debug_package {
	char *name; /* NULL if the lists do not settle it; the caller frees it */
	bool is_listed; /* if not, it is in an archive that apt has not been told about */
};

/* Looks for the debug package of a file that has this link, and that owner installed under root. */
struct op_debug_package op_apt_find_debug_package(const char *root,
						  const struct op_os_package *owner,
						  const struct op_debug_link *link);

#endif
