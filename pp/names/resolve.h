/* Gives every location of a profile its address, symbol and line, and every image its label. */
#ifndef PP_NAMES_RESOLVE_H
#define PP_NAMES_RESOLVE_H

#include "pp/model/profile.h"

#define OP_NO_SYMBOL "(no symbol)"

/* What cannot be named goes to unnamed symbols of its image, and the image says why. */
void op_resolve_names(struct op_profile *profile, const struct op_query *query);

/* Gives its index. A new one has no name yet. */
uint32_t op_intern_symbol(struct op_profile *profile, const struct op_symbol_key *key);
void op_name_symbol(struct op_profile *profile, struct op_symbol *symbol, const char *raw_name,
		    enum op_name_style style);

/* A function that is inlined here and called there is one function. */
void op_join_inlined(struct op_profile *profile, size_t first_symbol);

#endif
