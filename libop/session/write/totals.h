/*
 * Totals are the sums of an image's entries over all windows of a segment. On a busy server each
 * window has much the same entries, so a report over hours reads far fewer this way.
 */
#ifndef LIBOP_SESSION_WRITE_TOTALS_H
#define LIBOP_SESSION_WRITE_TOTALS_H

#include "libop/session/read/segment.h"

/*
 * Adds up the parts, which are all of one image, and gives the entries in their stored order. It
 * returns false if they cannot be read, or if their total would save a reader little.
 */
bool op_add_up_parts(struct op_segment *segment, const struct op_part *parts, size_t count,
		     struct op_entries *total);

#endif
