/* The payload of an ENTRIES block: one image's samples in one window. */
#ifndef LIBOP_SESSION_FORMAT_ENTRIES_H
#define LIBOP_SESSION_FORMAT_ENTRIES_H

#include "libop/session/format/block.h"
#include "libop/session/format/window.h"

/* The order in which entries are encoded: by image first. */
int op_entry_compare(const void *left, const void *right);

/* spare is room to work in. The two may swap their memory. */
void op_entries_sort(struct op_entries *entries, struct op_entries *spare);

/* The entries must be of one image, sorted, and distinct. */
void op_entries_encode(const struct op_entry *entries, size_t count, struct op_buffer *payload);

/* Appends to entries. The ids in them have still to be checked. */
bool op_entries_decode(struct op_cursor *payload, uint32_t image, struct op_entries *entries);

#endif
