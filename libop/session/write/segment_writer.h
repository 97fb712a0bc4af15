/*
 * Appends windows to one segment. Its files only grow, and a window exists once its WINDOW block
 * is complete in the index. That block is written last, so readers need no lock.
 */
#ifndef LIBOP_SESSION_WRITE_SEGMENT_WRITER_H
#define LIBOP_SESSION_WRITE_SEGMENT_WRITER_H

#include "libop/session/format/manifest.h"
#include "libop/session/write/stack_table.h"

struct op_segment_writer;

/*
 * Creates the segment in the session that the stack table is in, with the same ownership, and
 * borrows the table. It never overwrites a segment: it fails with EEXIST if the number is taken.
 */
struct op_segment_writer *op_segment_writer_create(uint32_t number, const struct op_run *run,
						   struct op_stack_table *stacks,
						   struct op_error *err);

/* The same in a directory that exists already. The writer takes over the descriptor. */
struct op_segment_writer *op_segment_writer_create_in(int segment_fd, const struct op_run *run,
						      struct op_stack_table *stacks,
						      struct op_error *err);
void op_segment_writer_destroy(struct op_segment_writer *writer);

/*
 * The window covers the sequence numbers from first_sequence to last_sequence. After a failure,
 * nothing more may be added to the segment or to its stack table.
 */
int op_segment_writer_add(struct op_segment_writer *writer, const struct op_window *window,
			  uint64_t first_sequence, uint64_t last_sequence, struct op_error *err);

/*
 * Ends a large segment with its totals (totals.h). No window may follow. Readers can do without
 * them, so a failure does not matter.
 */
void op_segment_writer_add_totals(struct op_segment_writer *writer, uint32_t number);

/* Syncs the stack table too. */
int op_segment_writer_sync(struct op_segment_writer *writer, struct op_error *err);

/* Whether a new segment should begin. See op_stack_table_is_full for limit_factor. */
bool op_segment_writer_is_full(const struct op_segment_writer *writer, unsigned limit_factor);

/* Roughly the disk space of the segment, without that of its stack table. */
uint64_t op_segment_writer_space(const struct op_segment_writer *writer);

#endif
