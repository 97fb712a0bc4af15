/* Opening, reading and writing files. These fail with -1 and errno. */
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

#endif
