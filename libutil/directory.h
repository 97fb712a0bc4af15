/* Directories and trees of files. These fail with -1 and errno. */
#ifndef LIBUTIL_DIRECTORY_H
#define LIBUTIL_DIRECTORY_H

#include <fcntl.h>
#include <sys/stat.h>

#include "libutil/text.h"

/* Opens a directory. The last component of its name must not be a symlink. */
int op_open_subdirectory(int dir_fd, const char *name);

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

/* Creates path and any missing parents. */
int op_make_directories(const char *path, mode_t mode);

#endif
