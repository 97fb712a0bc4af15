/* Finds and opens the sessions that a query names. */
#ifndef PP_SESSIONS_H
#define PP_SESSIONS_H

#include "libop/session/manifest.h"
#include "pp/query.h"

struct op_open_session {
	char *path;
	int fd;
	int images_fd; /* -1 if its directory has no image store */
	struct op_manifest manifest;
	bool is_recording;
};

struct op_sessions {
	OP_VECTOR_FIELDS(struct op_open_session);
};

/* Says on stderr which it is, if the query did not. The caller frees the result. */
char *op_sessions_directory(const struct op_query *query);

/* Never falls back on another session than the one asked for. */
int op_sessions_open(struct op_sessions *sessions, const struct op_query *query,
		     struct op_error *err);
void op_sessions_deinit(struct op_sessions *sessions);

#endif
