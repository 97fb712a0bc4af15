/* Looks for an image's file on this machine. Only a file with the recorded id will do. */
#ifndef PP_IMAGE_FINDER_H
#define PP_IMAGE_FINDER_H

#include "libop/image/image.h"
#include "pp/query.h"

struct op_image_finder {
	const struct op_query *query;
	bool has_listed;
	struct op_words listed; /* the files below --image-path */
};

void op_image_finder_deinit(struct op_image_finder *finder);

/* Adds the paths worth trying, the user's own hints first. */
void op_image_candidates(struct op_image_finder *finder, const struct op_image *image,
			 struct op_words *paths);

/* A descriptor, or -1 if the file is missing or is not this image. */
int op_open_if_image(const char *path, const struct op_image_id *id);

#endif
