/* Lists the files on this machine that may be an image. Only one with the recorded id will do. */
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

/* All files below --image-path. */
const struct op_words *op_finder_listing(struct op_finder *finder);

/* All files below a directory. Valid until the next call. */
const struct op_words *op_finder_tree(struct op_finder *finder, const char *directory);

/* Adds the files of this name below --image-path. */
void op_finder_by_name(struct op_finder *finder, const char *name, struct op_words *paths);

/* Adds the path under the archive and --root, those by name, and the path itself. */
void op_finder_by_path(struct op_finder *finder, const char *path, struct op_words *paths);

/* A descriptor, or -1 if the file is missing or is not this image. */
int op_open_if_image(const char *path, const struct op_image_id *id);

#endif
