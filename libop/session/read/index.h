/* A segment in memory, and the reading of its index. Everyone else uses segment.h. */
#ifndef LIBOP_SESSION_READ_INDEX_H
#define LIBOP_SESSION_READ_INDEX_H

#include "libop/session/format/block.h"
#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"

struct op_window_info {
	uint64_t first_sequence;
	uint64_t last_sequence;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t monotonic_start;
	const char *mark; /* "" if it has none. In one segment, equal marks are equal pointers */
	struct op_ledger ledger;
	uint32_t first_event_time; /* the index in the segment's event_times of event 0 */
	uint32_t event_time_count;
	uint64_t links_offset; /* 0 if it has no links */
};

/* One image's samples in one window. */
struct op_part {
	uint32_t image;
	uint32_t window; /* an index into the segment's windows */
	uint64_t offset;
	uint64_t samples;
};

struct op_parts {
	OP_VECTOR_FIELDS(struct op_part);
};

/* Which stack table a segment uses, and how much of it. Later segments may have added more. */
struct op_stack_extent {
	uint32_t table; /* 0 in version 1, where each segment has a file of its own stacks */
	uint32_t nodes;
	uint32_t leaves;
};

/*
 * The vectors of strings, images, contexts and nodes are indexed by id. An id that the segment
 * does not define, because it has no use for it or because of damage, reads as "[damaged]".
 */
struct op_segment {
	struct op_run run; /* as it began, without notices */
	OP_VECTOR(const char *) strings;
	OP_VECTOR(struct op_image) images;
	OP_VECTOR(struct op_context) contexts;
	OP_VECTOR(struct op_node) nodes; /* empty until op_segment_read_stacks is called */
	OP_VECTOR(struct op_window_info) windows;
	struct op_parts parts; /* sorted by image, and then by window */
	struct op_parts totals; /* see op_segment_total */
	OP_VECTOR(struct op_event_time) event_times;
	OP_VECTOR(struct op_buffer) attribute_sets; /* see op_segment_attributes */
	struct op_stack_extent stacks;
	unsigned damaged_blocks;
	bool has_unknown_data; /* in what has been read so far; see op_fail_as_unknown_data */

	/* The rest is private. */
	int fd; /* -1 if the segment is only in memory */
	int sample_fd;
	uint32_t sample_fd_image;
	struct op_string_pool text;
	struct op_buffer content;
	struct op_block_reader reader;
	bool has_read_leaves;
	OP_VECTOR(struct op_leaf) leaves;
	struct op_entries held; /* the entries of a segment that is only in memory, by image */
};

/* Reads segment->fd's index. Afterwards the last string, image and context stand for damage. */
int op_index_read(struct op_segment *segment, struct op_error *err);

/* Bounds what a bad id can make a reader allocate. Writers start a new segment long before. */
enum { OP_MAX_STORED_ID = 1 << 22, OP_MAX_STORED_NODE_ID = 1 << 25 };

/* Takes the id that a block of definitions starts at. It may leave a gap, but may not go back. */
static inline uint32_t op_take_first_id(struct op_cursor *payload, size_t defined, uint32_t limit)
{
	uint32_t first = op_cursor_below(payload, limit);

	if (first < defined)
		op_cursor_fail(payload);
	return first;
}

#endif
