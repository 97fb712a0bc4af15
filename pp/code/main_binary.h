/* Chooses the profile's main binary, for formats that describe only one. */
#ifndef PP_CODE_MAIN_BINARY_H
#define PP_CODE_MAIN_BINARY_H

#include "pp/model/profile.h"

/* Takes the only program among the sampled files, or else the only file. */
int op_find_main_binary(const struct op_profile *profile, uint32_t *image, struct op_error *err);

#endif
