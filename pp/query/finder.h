/* Finds files on this machine that may be an image. The caller checks their ids. */
#ifndef PP_QUERY_FINDER_H
#define PP_QUERY_FINDER_H

#include "libop/image/image.h"
#include "pp/query/query.h"

struct op_listed_tree {
	char *path;
	struct op_words files;
};

struct op_finder {
	const struct op_query *query;
	bool has_listed;
	struct op_words listed;
	OP_VECTOR(struct op_listed_tree) trees;
};

void op_finder_deinit(struct op_finder *finder);

/* Returns all files below the directories of --image-path. */
const struct op_words *op_finder_listing(struct op_finder *finder);

/* Returns all files below a directory. The list is valid until the next call. */
const struct op_words *op_finder_tree(struct op_finder *finder, const char *directory);

/* Adds the files of this name below --image-path. */
void op_finder_by_name(struct op_finder *finder, const char *name, struct op_words *paths);

/*
 * Adds the places to try, in order: the path under the archive and under --root, files of the same
 * name below --image-path, and the path itself.
 */
void op_finder_by_path(struct op_finder *finder, const char *path, struct op_words *paths);

/* Returns a descriptor, or -1 if the file is missing or has another id. */
int op_open_if_image(const char *path, const struct op_image_id *id);

#endif
