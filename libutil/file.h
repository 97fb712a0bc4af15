/* Reading files and directories. Unless they take an op_error, these fail with -1 and errno. */
#ifndef LIBUTIL_FILE_H
#define LIBUTIL_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "libutil/text.h"

/*
 * Opens path for reading only if it is a regular file: a device or a FIFO is never opened, and
 * gives ENODEV. flags may be O_NOFOLLOW. status may be NULL.
 */
int op_open_regular(int dir_fd, const char *path, int flags, struct stat *status);

/* Like op_open_regular, but starts from an O_PATH descriptor, which stays open. */
int op_reopen_regular(int path_fd, struct stat *status);

/*
 * Returns an O_PATH descriptor for an open file, which keeps the file alive. Closing it sends no
 * request to the file system, so it cannot hang.
 */
int op_hold_file(int fd);

/* Opens a directory. The last component of its name must not be a symlink. */
int op_open_subdirectory(int dir_fd, const char *name);

/* Replaces the buffer's content. More than limit bytes gives EFBIG. */
int op_read_fd(int fd, size_t limit, struct op_buffer *content);
int op_read_file(int dir_fd, const char *path, size_t limit, struct op_buffer *content);

/* Returns a small /proc or /sys file under root ("" for the real one), trimmed, or NULL. */
char *op_read_setting(const char *root, const char *path);

/* Reads such a file as a decimal number. Returns fallback if that fails. */
int64_t op_read_number(const char *root, const char *path, int64_t fallback);

/* Reads exactly size bytes. A premature end of file gives ENODATA. */
int op_read_at(int fd, void *bytes, size_t size, uint64_t offset);
int op_write_all(int fd, const void *bytes, size_t size);

/* Copies the first size bytes into an empty file, by reflink if the file system can. */
int op_copy_file(int from, int to, uint64_t size);

/*
 * Call before syncing this many files, one by one, on the descriptor's file system. If it returns
 * true, it has synced them all at once.
 */
bool op_sync_together(int fd, size_t file_count);

/* The target of a symlink, or NULL. The caller frees it. */
char *op_read_link(int dir_fd, const char *path);

/* Adds the names in a directory, except "." and "..". */
int op_list_directory(int dir_fd, const char *path, struct op_words *names);

/*
 * Adds the relative path of every non-directory below directory, and sorts the list. Symlinks are
 * listed but not followed. After a failure it still lists what it can.
 */
int op_list_tree(const char *directory, struct op_words *paths);

/* Follows no symlink. A missing path is no error. */
int op_remove_tree(int dir_fd, const char *path);

/* Returns the disk usage of a tree. Each file counts as the larger of its blocks and its size. */
uint64_t op_tree_size(int dir_fd, const char *path);

/* Estimates the disk usage of a file of this size, by rounding up to whole blocks. */
static inline uint64_t op_space_for(uint64_t size)
{
	enum { BLOCK = 4096 };

	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static inline bool op_is_disk_full(int code)
{
	return code == ENOSPC || code == EDQUOT;
}

/* Whether name still refers to the open file. Returns true if that cannot be determined. */
bool op_name_leads_to(int dir_fd, const char *name, int fd);

/* Creates path and any missing parents. */
int op_make_directories(const char *path, mode_t mode);

/* Raises the soft limit on open files to the hard limit. */
void op_allow_many_descriptors(void);

/* Closes all other descriptors of this process. */
void op_close_all_but(const int *kept_fds, size_t count);

/* The part after the last slash. */
const char *op_base_name(const char *path);

/* Resolves "." and ".." lexically, treating path as absolute. The caller frees the result. */
char *op_normal_path(const char *path);

/* The caller frees both results. op_absolute_path also works for a file that does not exist. */
char *op_absolute_path(const char *path);
char *op_program_directory(void);

/* The file that execvp will run, or the name itself if there is none. The caller frees it. */
char *op_find_program(const char *name);

#endif
