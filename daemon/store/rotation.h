/*
 * operf and the import write into a session with a temporary name, and rename it to "current" only
 * once they are under way. So a run that fails to start leaves the earlier sessions as they were.
 */
#ifndef DAEMON_STORE_ROTATION_H
#define DAEMON_STORE_ROTATION_H

#include "libop/session/write/directory.h"

#define OP_UNPUBLISHED_SESSION ".new"

struct op_rotation {
	const struct op_session_dir *dir;
	bool has_new; /* false if the run is appended to the current session */
	bool has_current;
};

struct op_rotation op_plan_rotation(const struct op_session_dir *dir);

/* Makes the new session the current one, and the current session the previous one. */
int op_rotate_sessions(const struct op_rotation *rotation, struct op_error *err);
void op_undo_rotation(const struct op_rotation *rotation);

/* Removes a new session that was never published, and the session that a rotation pushed out. */
int op_remove_temporary_sessions(const struct op_session_dir *dir, struct op_error *err);

#endif
