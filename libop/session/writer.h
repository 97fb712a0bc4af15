/* Adds one run to a session, starting segments as needed. The caller holds the directory's lock. */
#ifndef LIBOP_SESSION_WRITER_H
#define LIBOP_SESSION_WRITER_H

#include "libop/session/manifest.h"
#include "libop/session/window.h"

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
int op_session_writer_sync(struct op_session_writer *writer, struct op_error *err);

/* The manifest's own description of the run. Changes last once they are saved. */
struct op_run *op_session_writer_run(struct op_session_writer *writer);
int op_session_writer_save_run(struct op_session_writer *writer, struct op_error *err);

/* Ends the run and syncs everything. */
int op_session_writer_finish(struct op_session_writer *writer, uint64_t end_ns,
			     struct op_error *err);

#endif
