/* The payload of an ENTRIES block: one image's samples in one window. */
#ifndef LIBOP_SESSION_FORMAT_ENTRIES_H
#define LIBOP_SESSION_FORMAT_ENTRIES_H

#include "libop/session/format/block.h"
#include "libop/session/format/window.h"

/* Orders entries as they are stored: by image, event, context, offset, caller and moment. */
int op_entry_compare(const void *left, const void *right);

/* Sorts in that order, with spare as scratch space. The two may exchange their memory. */
void op_entries_sort(struct op_entries *entries, struct op_entries *spare);

/* The entries must be of one image, sorted, and distinct. */
void op_entries_encode(const struct op_entry *entries, size_t count, struct op_buffer *payload);

/*
 * Appends to entries. The caller must still check the ids in them. Sets *has_unknown_data if it
 * skips a column that a later version has added.
 */
bool op_entries_decode(struct op_cursor *payload, uint32_t image, struct op_entries *entries,
		       bool *has_unknown_data);

#endif
