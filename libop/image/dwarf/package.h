/*
 * Reads the units of a DWARF package (.dwp), in DWARF 5's format and in GNU's for DWARF 4. libdw
 * does so only from 0.191 on. A .dwo file is read as a package with one unit.
 */
#ifndef LIBOP_IMAGE_DWARF_PACKAGE_H
#define LIBOP_IMAGE_DWARF_PACKAGE_H

#include <elfutils/libdw.h>

#include "libutil/cursor.h"

struct op_package;

/*
 * libdw can walk this unit and read its strings. It knows nothing of the unit's skeleton, so it
 * cannot give addresses; split_ranges.h does that.
 */
struct op_package_unit {
	Dwarf_Die die;
	struct op_cursor entries; /* its part of .debug_info.dwo */
	struct op_cursor range_lists; /* its part of .debug_rnglists.dwo */
};

/* It reads all that it needs, so fd may be closed afterwards. */
struct op_package *op_package_open(int fd, struct op_error *err);
void op_package_close(struct op_package *package);

/* Finds a unit by the id that its skeleton has. The unit lasts as long as the package. */
bool op_package_find(struct op_package *package, uint64_t id, struct op_package_unit *unit);

#endif
