/* The places where an image's package of split DWARF (.dwp) may be. */
#ifndef PP_NAMES_SPLIT_DWARF_H
#define PP_NAMES_SPLIT_DWARF_H

#include "libop/image/dwarf/debug_info.h"
#include "pp/query/finder.h"

/* Tells the image's debug information where to look. info may be NULL. */
void op_offer_dwarf_packages(struct op_debug_info *info, struct op_finder *finder,
			     const struct op_image *image);

#endif
