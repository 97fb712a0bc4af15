/* Opens and locks a session directory for its one writer, and renames and removes sessions. */
#ifndef LIBOP_SESSION_WRITE_DIRECTORY_H
#define LIBOP_SESSION_WRITE_DIRECTORY_H

#include "libutil/error.h"
#include "libutil/private_file.h"

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_SAMPLES_DIR "samples"
#define OP_IMAGES_DIR "images"
#define OP_CURRENT_SESSION "current"
#define OP_PREVIOUS_SESSION "previous"

struct op_session_dir {
	char *path;
	int fd;
	int lock_fd;
	int samples_fd;
	int images_fd;
	struct op_ownership ownership;
};

/*
 * Creates what is missing and takes the lock, which the kernel releases when the process ends. If
 * samples/ exists and belongs to the effective user, it keeps that owner whatever ownership says.
 * If ownership is NULL, it also keeps its group. It fails as UNAVAILABLE if the lock is held.
 */
struct op_session_dir *op_session_dir_open(const char *path, const struct op_ownership *ownership,
					   struct op_error *err);
void op_session_dir_close(struct op_session_dir *dir);

/* A directory counts as removed once samples/ or images/ has gone from it. */
enum op_session_dir_state { OP_DIR_IN_PLACE, OP_DIR_MOVED, OP_DIR_REMOVED };

enum op_session_dir_state op_session_dir_state(const struct op_session_dir *dir);

/* Whether a writer holds the lock. *pid is 0 if it is in another pid namespace. */
bool op_session_dir_is_locked(const char *path, pid_t *pid);

int op_session_check_name(const char *name, struct op_error *err);
int op_session_check_new_name(const struct op_session_dir *dir, const char *name,
			      struct op_error *err);
bool op_session_exists(const struct op_session_dir *dir, const char *name);

/* Refuses to replace a session. */
int op_session_rename(const struct op_session_dir *dir, const char *from, const char *to,
		      struct op_error *err);

/* Readers see either the whole session or none. It is no error if the session is missing. */
int op_session_remove(const struct op_session_dir *dir, const char *name, struct op_error *err);

#endif
