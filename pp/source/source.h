/*
 * A profile source reads the samples that a query selects into a profile. To add one, define this
 * struct in a folder of its own, and list it in pp/load/sources.c.
 */
#ifndef PP_SOURCE_SOURCE_H
#define PP_SOURCE_SOURCE_H

#include "pp/model/profile.h"

struct op_profile_source {
	const char *name; /* for messages, as in "a fleet" */

	/*
	 * Its samples come with their function names and without the idle ones. It has no addresses
	 * or binaries, so there are no source lines or instructions either.
	 */
	bool has_only_names;

	/* This is NULL in the default source. */
	bool (*is_chosen_by)(const struct op_query *query);

	/*
	 * Fills in an empty profile's events, images, locations, stacks, origins and samples. Its
	 * provenance gets at least one recording. The caller must deinitialize the profile even
	 * after a failure.
	 */
	int (*read)(struct op_profile *profile, const struct op_query *query, struct op_error *err);
};

#endif
