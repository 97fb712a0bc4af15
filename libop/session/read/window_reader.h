/*
 * Reads a segment's windows back into whole op_windows, so that they can be merged or archived.
 * Reports do not use this. They read parts directly, through segment.h.
 */
#ifndef LIBOP_SESSION_READ_WINDOW_READER_H
#define LIBOP_SESSION_READ_WINDOW_READER_H

#include "libop/session/read/jit_moments.h"
#include "libop/session/read/segment.h"

/*
 * Says whether to keep an entry. It is called once for each combination of event, image and
 * context. A link is kept if an entry at its "to" end would be.
 */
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
	uint64_t unreadable; /* how many samples have been lost to damage so far */
	struct op_jit_moments *moments; /* must be set before op_window_reader_add is used */

	/* The rest is private. These map the segment's ids to the window's plus one, or to 0. */
	uint32_t *images;
	uint32_t *contexts;
	uint32_t *stacks;

	uint32_t *attribute_sets; /* by the segment's id: the window's, or 0 if not copied yet */
	uint32_t *jit_images; /* by stack id: the id of its JIT image plus one, or 0 */
	OP_VECTOR(const struct op_part *) parts; /* sorted by window */
	size_t inherited_images; /* how many images the window has from earlier segments */
	size_t next_part;
	uint32_t next_window;
	OP_TABLE(struct op_entry_verdict) verdicts;
	struct op_entries entries;
	struct op_links links;
	OP_VECTOR(struct op_node) frames;
	OP_VECTOR(uint32_t) hashes;
};

/* Borrows the segment, and reads its stacks. filter may be NULL. */
int op_window_reader_init(struct op_window_reader *reader, struct op_segment *segment,
			  op_entry_filter *filter, const void *context, struct op_error *err);
void op_window_reader_deinit(struct op_window_reader *reader);

/*
 * Replaces the window with the next one and returns 1, or returns 0 at the end. In the ledger,
 * samples that the filter leaves out count as filtered, and damaged ones as not written. It fails
 * as UNSUPPORTED rather than leave out data that this version does not know.
 */
int op_window_reader_next(struct op_window_reader *reader, struct op_window *window,
			  struct op_error *err);

/* The same, but adds the next window to this one, which must precede it. There must be one. */
int op_window_reader_add(struct op_window_reader *reader, struct op_window *window,
			 struct op_error *err);

#endif
