/*
 * Appends windows to one segment. Its files only grow, and a window exists once its WINDOW block
 * is whole in the index, which is written last. So readers need no lock.
 */
#ifndef LIBOP_SESSION_WRITE_SEGMENT_WRITER_H
#define LIBOP_SESSION_WRITE_SEGMENT_WRITER_H

#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"

struct op_segment_writer;

/* Never writes over a segment: it fails with EEXIST if the number is taken. */
struct op_segment_writer *op_segment_writer_create(int session_fd, uint32_t number,
						   const struct op_run *run,
						   const struct op_ownership *ownership,
						   struct op_error *err);

/* In a directory that was made for it. Takes over the descriptor. */
struct op_segment_writer *op_segment_writer_create_in(int segment_fd, const struct op_run *run,
						      const struct op_ownership *ownership,
						      struct op_error *err);
void op_segment_writer_destroy(struct op_segment_writer *writer);

/* The window covers the numbers first_sequence to last_sequence. After a failure, add no more. */
int op_segment_writer_add(struct op_segment_writer *writer, const struct op_window *window,
			  uint64_t first_sequence, uint64_t last_sequence, struct op_error *err);
int op_segment_writer_sync(struct op_segment_writer *writer, struct op_error *err);

/* Its tables have grown to the size at which a new segment should begin. For stacks, that size
 * times stretch. */
bool op_segment_writer_is_full(const struct op_segment_writer *writer, unsigned stretch);

/* On disk, roughly. */
uint64_t op_segment_writer_space(const struct op_segment_writer *writer);

#endif
