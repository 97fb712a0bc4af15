/* The ways to give one location its address, symbol, line and inlined calls. */
#ifndef PP_NAMES_LOCATIONS_H
#define PP_NAMES_LOCATIONS_H

#include "pp/names/naming.h"

/* The location's address is preset to its offset. */
typedef void op_location_namer(struct op_naming *naming, struct op_location *location);

/* Uses the symbol table and the source map that were found for the image. */
op_location_namer op_name_from_symtab;

/* Uses the function that the runtime had loaded at that address when it was sampled. */
op_location_namer op_name_from_jit_code;
op_location_namer op_name_from_script;

/* The whole image is one function, and its path is that function's name. */
op_location_namer op_name_after_image;

/* Gives the location the image's "(no symbol)", which stands for all of its unnamed code. */
op_location_namer op_name_as_unknown;

#endif
