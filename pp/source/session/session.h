/* Finds and opens the sessions that a query names. */
#ifndef PP_SOURCE_SESSION_SESSION_H
#define PP_SOURCE_SESSION_SESSION_H

#include "libop/odb/session.h"
#include "libop/session/read/segment.h"
#include "pp/query/query.h"

struct op_open_session {
	char *path;
	int fd;
	int images_fd; /* -1 if its directory has no image store */
	struct op_manifest manifest;
	bool is_recording;
	bool is_fleet; /* then it has no files, and one run that describes the hosts */
	struct op_odb_session *odb; /* if OProfile recorded it; then the manifest is made up */
};

struct op_sessions {
	OP_VECTOR_FIELDS(struct op_open_session);
};

/* Says on stderr which it is, if the query did not. The caller frees the result. */
char *op_sessions_directory(const struct op_query *query);

/* Adds the names of the directory's sessions, of either kind, in order. */
void op_sessions_list(const char *directory, struct op_words *names);

/*
 * A name is a path if it starts with "." or "/", or if the directory has no such session. The
 * session needs closing after a failure too.
 */
int op_session_open(struct op_open_session *session, const struct op_query *query,
		    const char *directory, const char *name, struct op_error *err);
void op_session_close(struct op_open_session *session);

struct op_segment *op_session_open_segment(const struct op_open_session *session,
					   const struct op_segment_info *info,
					   struct op_error *err);

/*
 * Reads the manifest again, after the writer has changed it, and finds the segment that begins with
 * this window or follows it. It fails as CHANGED if it has been merged with earlier ones.
 */
int op_session_catch_up(struct op_open_session *session, uint64_t sequence, size_t *index,
			struct op_error *err);

/* Returns -1, as CHANGED. */
int op_fail_as_changing(const struct op_open_session *session, struct op_error *err);

/* The same info, with the totals of an open segment filled in. */
struct op_segment_info op_session_segment_extent(const struct op_open_session *session,
						 const struct op_segment_info *info);

/* Whether it can have windows in the specification's range of time. */
bool op_segment_is_in_range(const struct op_segment_info *info, const struct op_spec *spec);
bool op_run_is_in_range(const struct op_manifest *manifest, const struct op_run *run,
			const struct op_spec *spec);

/* Never falls back on another session than the one asked for. */
int op_sessions_open(struct op_sessions *sessions, const struct op_query *query,
		     struct op_error *err);
void op_sessions_deinit(struct op_sessions *sessions);

#endif
