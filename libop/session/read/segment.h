/* Reads the windows that a segment held at the moment it was opened. */
#ifndef LIBOP_SESSION_READ_SEGMENT_H
#define LIBOP_SESSION_READ_SEGMENT_H

#include "libop/session/format/block.h"
#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"

struct op_window_info {
	uint64_t first_sequence;
	uint64_t last_sequence;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t monotonic_start;
	struct op_ledger ledger;
	uint32_t first_event_time; /* in the segment's event_times, by event from 0 */
	uint32_t event_time_count;
};

/* One image's samples in one window. */
struct op_part {
	uint32_t image;
	uint32_t window; /* index into windows */
	uint64_t offset;
	uint64_t samples;
};

/* Ids whose definitions were damaged read as "[damaged]". */
struct op_segment {
	struct op_run run; /* as it began, without notices */
	OP_VECTOR(const char *) strings;
	OP_VECTOR(struct op_image) images;
	OP_VECTOR(struct op_context) contexts;
	OP_VECTOR(struct op_node) nodes; /* by stack id; see op_segment_read_stacks */
	OP_VECTOR(struct op_window_info) windows;
	OP_VECTOR(struct op_part) parts; /* by image, then window */
	OP_VECTOR(struct op_event_time) event_times;
	unsigned damaged_blocks;

	/* Private. */
	int fd;
	int sample_fd;
	uint32_t sample_fd_image;
	struct op_string_pool text;
	struct op_buffer content;
	struct op_block_reader reader;
	struct op_entries held; /* by image, if it is not on disk */
};

/* known_run, if not NULL, stands in where the segment's own description is damaged. */
struct op_segment *op_segment_open(int session_fd, uint32_t number, const struct op_run *known_run,
				   struct op_error *err);

/* Whether the writer has merged or dropped it since the manifest that listed it was read. */
bool op_segment_was_retired(int session_fd, uint32_t number);

/* A segment that is only in memory. It borrows the window's strings. */
struct op_segment *op_segment_of_window(const struct op_run *run, const struct op_window *window);
void op_segment_close(struct op_segment *segment);

static inline void op_segment_guard(struct op_segment **segment)
{
	op_segment_close(*segment);
}
#define auto_segment op_auto(op_segment_guard)

/* Fills in nodes. Damage is no error here: it cuts stacks short, and counts in damaged_blocks. */
int op_segment_read_stacks(struct op_segment *segment, struct op_error *err);

/*
 * Replaces entries with those of the part. Their event, context and image ids are valid, and so
 * are their callers once the stacks have been read.
 */
int op_segment_read_part(struct op_segment *segment, const struct op_part *part,
			 struct op_entries *entries, struct op_error *err);

#endif
