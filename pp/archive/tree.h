/* The tree that oparchive fills: files at their own paths, below one directory. */
#ifndef PP_ARCHIVE_TREE_H
#define PP_ARCHIVE_TREE_H

#include "libutil/string_pool.h"
#include "libutil/text.h"

struct op_archive_tree {
	char *root; /* absolute; NULL to list the files instead of copying them */
	struct op_string_pool listed;
};

void op_archive_tree_deinit(struct op_archive_tree *tree);

/* Recorded paths come from other programs, so the tree takes only absolute ones without "..". */
bool op_is_plain_path(const char *path);

/*
 * Copies an open file, with its time and permissions, to a plain path in the tree; or lists it
 * under the name given. What was at that path is replaced.
 */
int op_archive_tree_add(struct op_archive_tree *tree, int fd, const char *name, const char *path,
			struct op_error *err);

/* Does the same for the file with that name. */
int op_archive_tree_add_file(struct op_archive_tree *tree, const char *name, const char *path,
			     struct op_error *err);

#endif
