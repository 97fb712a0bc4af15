/*
 * Creating files that only their owner, and perhaps one group, can read. Nothing here follows a
 * symlink, and only op_append_private writes to a file that exists already. Failures are -1 and
 * errno.
 */
#ifndef LIBUTIL_PRIVATE_FILE_H
#define LIBUTIL_PRIVATE_FILE_H

#include <stdbool.h>
#include <sys/types.h>

struct op_ownership {
	uid_t user;
	gid_t group;
	bool group_reads;
};

/* Returns this process's user and group, with no access for the group. */
struct op_ownership op_own_files(void);

/* Gives an open file or directory its owner and mode. */
int op_apply_ownership(int fd, const struct op_ownership *ownership);

/* Does so recursively below a directory, for the files that ownership->user already owns. */
int op_apply_ownership_below(int dir_fd, const struct op_ownership *ownership);

/* Creates an empty file for writing. Anything that had the name is unlinked first. */
int op_create_private(int dir_fd, const char *name, const struct op_ownership *ownership);

/* Opens for appending, creating it if need be. Refuses a file with other hard links. */
int op_append_private(int dir_fd, const char *name, const struct op_ownership *ownership);

/* Opens a directory, creating it if need be. */
int op_private_directory(int dir_fd, const char *name, const struct op_ownership *ownership);

/* An atomic write: a temporary file that is synced and renamed into place on commit. */
struct op_draft {
	int fd; /* write here */
	int dir_fd;
	char *draft_name;
};

int op_draft_begin(struct op_draft *draft, int dir_fd, const struct op_ownership *ownership);
int op_draft_commit(struct op_draft *draft, const char *name);

/* The same without the sync, so a power cut can leave the file incomplete. */
int op_draft_rename(struct op_draft *draft, const char *name);

/* Removes the draft unless it was committed. Safe on a zeroed one. */
void op_draft_deinit(struct op_draft *draft);

int op_replace_private(int dir_fd, const char *name, const void *bytes, size_t size,
		       const struct op_ownership *ownership);

#endif
