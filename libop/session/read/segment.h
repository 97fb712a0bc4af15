/* Reads the windows that a segment held at the moment it was opened, in either format version. */
#ifndef LIBOP_SESSION_READ_SEGMENT_H
#define LIBOP_SESSION_READ_SEGMENT_H

#include "libop/session/read/index.h"

/* known_run may be NULL. It is used if the segment's own copy of its run is damaged. */
struct op_segment *op_segment_open(int session_fd, uint32_t number, const struct op_run *known_run,
				   struct op_error *err);

/* Whether the writer has merged or dropped it since the manifest that listed it was read. */
bool op_segment_was_retired(int session_fd, uint32_t number);

/*
 * Makes a segment that is only in memory, from a window without attributes or links. It borrows
 * the window's strings.
 */
struct op_segment *op_segment_of_window(const struct op_run *run, const struct op_window *window);
void op_segment_close(struct op_segment *segment);

static inline void op_segment_guard(struct op_segment **segment)
{
	op_segment_close(*segment);
}
#define auto_segment op_auto(op_segment_guard)

/* Fills in nodes. Damage is not an error here: it cuts stacks short and adds to damaged_blocks. */
int op_segment_read_stacks(struct op_segment *segment, struct op_error *err);

/*
 * Replaces entries with those of the part, in no particular order. Their event, context and image
 * ids are valid, and so are their callers if the stacks have been read.
 */
int op_segment_read_part(struct op_segment *segment, const struct op_part *part,
			 struct op_entries *entries, struct op_error *err);

/* How many parts, from this one on, are of the same image. */
size_t op_segment_count_parts_of_image(const struct op_segment *segment,
				       const struct op_part *first);

/*
 * A part that holds the sum of all these, which are all the parts of one image, or NULL if the
 * segment has none. Its window means nothing.
 */
const struct op_part *op_segment_total(const struct op_segment *segment,
				       const struct op_part *parts, size_t count);

/* Replaces links with those of the window. The ids of both ends are as valid as an entry's. */
int op_segment_read_links(struct op_segment *segment, const struct op_window_info *window,
			  struct op_links *links, struct op_error *err);

/*
 * The attributes of a context or of a script frame, or a set that those refer to. Any id may be
 * given: the set is empty if the segment does not define it. Valid until the segment is closed.
 */
struct op_cursor op_segment_attributes(const struct op_segment *segment, uint64_t id);

#endif
