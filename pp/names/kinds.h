/* How each kind of image gets its names, and what to tell the user when it has none. */
#ifndef PP_NAMES_KINDS_H
#define PP_NAMES_KINDS_H

#include "pp/names/locations.h"

struct op_naming_kind {
	/* It runs once for each image. It is NULL if there is nothing to look for. */
	op_names_finder *find_names;
	op_location_namer *name_location;

	/* It holds the idle loop, so without its names idle time cannot be told from work. */
	bool holds_idle_loop;

	/* These reasons and remedies may be NULL. find_names can replace why_unnamed. */
	const char *why_unnamed;
	const char *why_no_lines;
	const char *why_no_code;
};

/* A kind that has no row is treated as OP_IMAGE_UNKNOWN. */
const struct op_naming_kind *op_naming_kind_of(const struct op_profile_image *image);

#endif
