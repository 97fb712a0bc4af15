/* Finds the names that are most like one that was mistyped. */
#ifndef LIBUTIL_NEAREST_H
#define LIBUTIL_NEAREST_H

#include "libutil/error.h"
#include "libutil/memory.h"

/* Returns the Levenshtein distance, ignoring letter case. */
size_t op_edit_distance(const char *a, const char *b);

enum { OP_NEAREST_KEPT = 3 };

/* Set wanted, and leave the rest zero. */
struct op_nearest {
	const char *wanted;
	size_t count;
	struct {
		char *name;
		size_t distance;
	} found[OP_NEAREST_KEPT];
};

void op_nearest_offer(struct op_nearest *nearest, const char *name);

/* Appends " (did you mean A, B or C?)" if any name came near. */
void op_nearest_suggest(const struct op_nearest *nearest, struct op_error *err);
void op_nearest_deinit(struct op_nearest *nearest);

#endif
