/* The places where an image's package of split DWARF (.dwp) may be. */
#ifndef PP_NAMES_SPLIT_DWARF_H
#define PP_NAMES_SPLIT_DWARF_H

#include "pp/names/naming.h"

/* Tells the naming's debug_info, which must be open, where to look. */
void op_offer_dwarf_packages(struct op_naming *naming);

#endif
