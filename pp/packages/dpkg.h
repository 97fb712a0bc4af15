/* Asks dpkg's database which package installed an image. */
#ifndef PP_PACKAGES_DPKG_H
#define PP_PACKAGES_DPKG_H

#include "libop/image/image.h"
#include "pp/packages/package.h"

/*
 * Succeeds, and fills in the whole package, if exactly one package of the system under root has a
 * file with the image's base name and id. root is "" for this system.
 */
bool op_dpkg_find_owner(const char *root, const struct op_image *image,
			struct op_os_package *owner);

#endif
