/* Puts a segment's windows together again, to write them elsewhere. */
#ifndef LIBOP_SESSION_READ_WINDOW_READER_H
#define LIBOP_SESSION_READ_WINDOW_READER_H

#include "libop/session/read/jit_moments.h"
#include "libop/session/read/segment.h"

/* Is asked once for each event, image and context. */
typedef bool op_entry_filter(const void *context, const struct op_segment *segment,
			     const struct op_entry_key *key);

struct op_entry_verdict {
	struct op_entry_key key;
	bool is_wanted;
};

struct op_window_reader {
	struct op_segment *segment;
	op_entry_filter *filter;
	const void *context;
	uint64_t unreadable; /* samples, so far */
	struct op_jit_moments *moments; /* set it to add windows to one another */

	/* Private. By the segment's ids: the window's, plus one, once they are known. */
	uint32_t *images;
	uint32_t *contexts;
	uint32_t *stacks;
	uint32_t *jit_images; /* by stack: the anonymous image in it, plus one */
	OP_VECTOR(const struct op_part *) parts; /* by window */
	size_t inherited_images;
	size_t next_part;
	uint32_t next_window;
	OP_TABLE(struct op_entry_verdict) verdicts;
	struct op_entries entries;
	OP_VECTOR(struct op_node) frames;
	OP_VECTOR(uint32_t) hashes;
};

/* Borrows the segment, and reads its stacks. filter may be NULL. */
int op_window_reader_init(struct op_window_reader *reader, struct op_segment *segment,
			  op_entry_filter *filter, const void *context, struct op_error *err);
void op_window_reader_deinit(struct op_window_reader *reader);

/*
 * Replaces the window with the next one, and returns 1; or 0 at the end, or -1. In its ledger,
 * samples that the filter leaves out count as filtered, and damaged ones as not written.
 */
int op_window_reader_next(struct op_window_reader *reader, struct op_window *window,
			  struct op_error *err);

/* Adds the next one to the window instead, which it follows. */
int op_window_reader_add(struct op_window_reader *reader, struct op_window *window,
			 struct op_error *err);

#endif
