/* The address ranges of entries in a package's unit, whose addresses lie in the program's DWARF. */
#ifndef LIBOP_IMAGE_DWARF_SPLIT_RANGES_H
#define LIBOP_IMAGE_DWARF_SPLIT_RANGES_H

#include "libop/image/dwarf/package.h"
#include "libutil/vector.h"

/* It borrows from the package and from the skeleton's DWARF. */
struct op_split_unit {
	struct op_package_unit contents;
	struct op_cursor addresses; /* .debug_addr, from this unit's first entry on */
	struct op_cursor old_range_lists; /* .debug_ranges likewise, for DWARF 4 */
	uint64_t base_address;
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

struct op_address_range {
	uint64_t start;
	uint64_t end;
};

struct op_address_ranges {
	OP_VECTOR_FIELDS(struct op_address_range);
};

/* Fills in all but the contents. */
void op_split_unit_link(struct op_split_unit *unit, Dwarf_Die *skeleton);

/* Adds the entry's ranges. A damaged list gives those before the damage. */
void op_split_ranges(const struct op_split_unit *unit, Dwarf_Die *die,
		     struct op_address_ranges *ranges);

#endif
