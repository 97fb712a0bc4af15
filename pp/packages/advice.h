/* Tells the user where to get the debug file of a program or a library. */
#ifndef PP_PACKAGES_ADVICE_H
#define PP_PACKAGES_ADVICE_H

#include "pp/query/finder.h"

/*
 * Returns advice such as "install libc6-dbg ...", which the caller frees. It names a package only
 * on evidence about this very build. With is_thorough it reads all of apt's lists, which takes
 * longer than most reports.
 */
char *op_debug_file_advice(struct op_finder *finder, const struct op_image *image,
			   bool is_thorough);

#endif
