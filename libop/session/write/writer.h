/* Adds one run to a session, starting segments as needed. The caller holds the directory's lock. */
#ifndef LIBOP_SESSION_WRITE_WRITER_H
#define LIBOP_SESSION_WRITE_WRITER_H

#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"

struct op_session_writer;

/* Creates the session, or goes on with it if it exists. Copies run. */
struct op_session_writer *op_session_writer_open(int samples_fd, const char *name,
						 const struct op_run *run,
						 const struct op_ownership *ownership,
						 struct op_error *err);

/* Writes nothing more; see op_session_writer_finish. */
void op_session_writer_destroy(struct op_session_writer *writer);

/*
 * If this fails, the window's samples are counted as unwritten in the next window that can be
 * written, and the writer stays usable.
 */
int op_session_writer_add(struct op_session_writer *writer, const struct op_window *window,
			  struct op_error *err);

/* The same for samples that never reached this writer. */
void op_session_writer_count_unwritten(struct op_session_writer *writer,
				       const struct op_ledger *ledger);

/* From now on, keeps disk space aside with which losses can be told and the run ended. */
void op_session_writer_keep_reserve(struct op_session_writer *writer);

enum op_urgency { OP_ROUTINE, OP_ASKED_FOR, OP_LAST_CHANCE };

/* After a failure to add: uses the reserve to put the count of unwritten samples on disk. */
void op_session_writer_tell_loss(struct op_session_writer *writer, enum op_urgency urgency);

int op_session_writer_sync(struct op_session_writer *writer, struct op_error *err);

/* The manifest's own description of the run. Changes last once they are saved. */
struct op_run *op_session_writer_run(struct op_session_writer *writer);
void op_session_writer_mark_excerpt(struct op_session_writer *writer);
int op_session_writer_save_run(struct op_session_writer *writer, struct op_error *err);

/* New segments end once they span this long, or take this much disk space. */
void op_session_writer_limit_segments(struct op_session_writer *writer, uint64_t span_ns,
				      uint64_t space);

int op_session_writer_fd(const struct op_session_writer *writer);
const struct op_manifest *op_session_writer_manifest(const struct op_session_writer *writer);

/* Whether a segment is open and the latest window was written; and that segment's disk space. */
bool op_session_writer_is_writing(const struct op_session_writer *writer);
uint64_t op_session_writer_open_space(const struct op_session_writer *writer);

/* Both take closed segments, and change the session in one step or not at all. */
int op_session_writer_drop(struct op_session_writer *writer, size_t count, struct op_error *err);

/* Only while writing. The segments must be of one run. See merge.h. */
int op_session_writer_merge(struct op_session_writer *writer, size_t first, size_t count,
			    uint64_t resolution_ns, int images_fd, struct op_error *err);

/* Ends the run and syncs everything. */
int op_session_writer_finish(struct op_session_writer *writer, uint64_t end_ns,
			     struct op_error *err);

#endif
