/* Adds one run to a session, starting segments as needed. The caller holds the directory's lock. */
#ifndef LIBOP_SESSION_WRITE_WRITER_H
#define LIBOP_SESSION_WRITE_WRITER_H

#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"

struct op_session_writer;

/* Creates the session, or appends to it if it exists. The run is copied. */
struct op_session_writer *op_session_writer_open(int samples_fd, const char *name,
						 const struct op_run *run,
						 const struct op_ownership *ownership,
						 struct op_error *err);

/* It writes nothing. Call op_session_writer_finish first, or the run will look killed. */
void op_session_writer_destroy(struct op_session_writer *writer);

/*
 * If this fails, the window's samples are counted as unwritten in the next window that can be
 * written, and the writer stays usable.
 */
int op_session_writer_add(struct op_session_writer *writer, const struct op_window *window,
			  struct op_error *err);

/* Counts samples that never reached this writer as unwritten in the next window. */
void op_session_writer_count_unwritten(struct op_session_writer *writer,
				       const struct op_ledger *ledger);

/* From now on, keeps a reserve with which to record losses and end the run. See reserve.h. */
void op_session_writer_keep_reserve(struct op_session_writer *writer);

/* Why a loss is recorded now: a write failed, the user asked for a dump, or the run is ending. */
enum op_urgency { OP_ROUTINE, OP_ASKED_FOR, OP_LAST_CHANCE };

/* Call after a failure to add. It uses the reserve to store the count of unwritten samples. */
void op_session_writer_tell_loss(struct op_session_writer *writer, enum op_urgency urgency);

int op_session_writer_sync(struct op_session_writer *writer, struct op_error *err);

/* Returns the manifest's copy of the run. op_session_writer_save_run stores changes to it. */
struct op_run *op_session_writer_run(struct op_session_writer *writer);
void op_session_writer_mark_excerpt(struct op_session_writer *writer);
int op_session_writer_save_run(struct op_session_writer *writer, struct op_error *err);

/* New segments end once they span this long, or take this much disk space. */
void op_session_writer_limit_segments(struct op_session_writer *writer, uint64_t span_ns,
				      uint64_t space);

int op_session_writer_fd(const struct op_session_writer *writer);
const struct op_manifest *op_session_writer_manifest(const struct op_session_writer *writer);

/* Whether a segment is open and the latest window was written. */
bool op_session_writer_is_writing(const struct op_session_writer *writer);

/* The disk space of the open segment, without its stack table. */
uint64_t op_session_writer_open_space(const struct op_session_writer *writer);

/* Removes the oldest segments, which must be closed. The session changes in one step. */
int op_session_writer_drop(struct op_session_writer *writer, size_t count, struct op_error *err);

/*
 * Replaces closed segments of one run with merged ones, in one step or not at all. Call it only
 * while op_session_writer_is_writing. See merge.h.
 */
int op_session_writer_merge(struct op_session_writer *writer, size_t first, size_t count,
			    uint64_t resolution_ns, int images_fd, struct op_error *err);

/* Takes the run out of the session again, if it has no windows. Only destroy may follow. */
void op_session_writer_cancel(struct op_session_writer *writer);

/* Ends the run and syncs everything. */
int op_session_writer_finish(struct op_session_writer *writer, uint64_t end_ns,
			     struct op_error *err);

#endif
