/* The lines of a unit_masks file. doc/formats.md has the grammar. */
#ifndef LIBOP_EVENT_MASK_FILE_H
#define LIBOP_EVENT_MASK_FILE_H

#include "libop/event/description.h"

struct op_named_mask_set {
	const char *name;
	struct op_mask_set masks;
};

struct op_mask_sets {
	OP_VECTOR_FIELDS(struct op_named_mask_set);
	bool takes_entries; /* the last set is still being read */
};

void op_mask_sets_deinit(struct op_mask_sets *sets);

/* Takes a line that begins a set, or an entry of that set. */
int op_mask_sets_add_line(struct op_mask_sets *sets, char *line, struct op_string_pool *strings,
			  struct op_error *err);

/* Adds the entries of the sets in a comma list to masks. */
int op_mask_sets_combine(const struct op_mask_sets *sets, const char *list,
			 struct op_mask_set *masks, struct op_error *err);

#endif
