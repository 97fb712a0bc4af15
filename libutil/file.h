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

/* The same for a descriptor made with O_PATH, which stays open. */
int op_reopen_regular(int path_fd, struct stat *status);

/*
 * The opposite: a descriptor that only holds on to the file. Unlike an open one, it can be closed
 * without a word to the file system.
 */
int op_hold_file(int fd);

/* A directory, not through a final symlink. */
int op_open_subdirectory(int dir_fd, const char *name);

/* Replaces the buffer's content. More than limit bytes gives EFBIG. */
int op_read_fd(int fd, size_t limit, struct op_buffer *content);
int op_read_file(int dir_fd, const char *path, size_t limit, struct op_buffer *content);

/* A small file of /proc or /sys under root ("" for the real one), trimmed; or NULL. */
char *op_read_setting(const char *root, const char *path);

/* The same as a number, or fallback. */
int64_t op_read_number(const char *root, const char *path, int64_t fallback);

/* Exactly size bytes. The end of the file gives ENODATA. */
int op_read_at(int fd, void *bytes, size_t size, uint64_t offset);
int op_write_all(int fd, const void *bytes, size_t size);

/* The first size bytes, into an empty file. Shares the blocks where the file system can. */
int op_copy_file(int from, int to, uint64_t size);

/* The target of a symlink, or NULL. The caller frees it. */
char *op_read_link(int dir_fd, const char *path);

/* Adds the names in a directory, less "." and "..". */
int op_list_directory(int dir_fd, const char *path, struct op_words *names);

/*
 * Adds the paths, from the directory, of all below it that is not a directory, in order. Symlinks
 * are listed, not entered. It goes on after a failure.
 */
int op_list_tree(const char *directory, struct op_words *paths);

/* Follows no symlink. A missing path is no error. */
int op_remove_tree(int dir_fd, const char *path);

/* The disk space of all at or below path: for each file, its blocks or its size if that is more. */
uint64_t op_tree_size(int dir_fd, const char *path);

/* The same, roughly, for a file that is being written. */
static inline uint64_t op_space_for(uint64_t size)
{
	enum { BLOCK = 4096 };

	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static inline bool op_is_disk_full(int code)
{
	return code == ENOSPC || code == EDQUOT;
}

/* Whether the name still leads to the open file. If that cannot be told, it is taken to. */
bool op_name_leads_to(int dir_fd, const char *name, int fd);

/* Creates path and any missing parents. */
int op_make_directories(const char *path, mode_t mode);

/* Raises the soft limit on open files as far as it goes. */
void op_allow_many_descriptors(void);

/* The part after the last slash. */
const char *op_base_name(const char *path);

/* As if from the root, without "." and ".."; by its text alone. The caller frees the result. */
char *op_normal_path(const char *path);

/* These two return strings that the caller frees. The first needs no such file to exist. */
char *op_absolute_path(const char *path);
char *op_program_directory(void);

#endif
