/* Finds and opens the sessions that a query names, whatever their format. */
#ifndef PP_SOURCE_SESSION_SESSION_H
#define PP_SOURCE_SESSION_SESSION_H

#include "pp/source/segments/open_session.h"

/*
 * Returns the session directory, which the caller frees. If the query names none, it says on stderr
 * which one it has chosen.
 */
char *op_sessions_directory(const struct op_query *query);

/* Adds the names of the directory's sessions, in sorted order. */
void op_sessions_list(const char *directory, struct op_words *names);

/*
 * The name is taken as a path if it starts with "." or "/", or if the directory has no such
 * session. The session must be closed after a failure too.
 */
int op_session_open(struct op_open_session *session, const struct op_query *query,
		    const char *directory, const char *name, struct op_error *err);

/* Opens all that the query names. A missing session is an error; no other takes its place. */
int op_sessions_open(struct op_sessions *sessions, const struct op_query *query,
		     struct op_error *err);

#endif
