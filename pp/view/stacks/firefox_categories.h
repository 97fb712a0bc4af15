/*
 * The Firefox Profiler colours frames by category. Here that is a kind of code, or the state and
 * reason of a thread that is not running.
 */
#ifndef PP_VIEW_STACKS_FIREFOX_CATEGORIES_H
#define PP_VIEW_STACKS_FIREFOX_CATEGORIES_H

#include "libutil/buffer.h"
#include "pp/view/stacks/frame_tree.h"

struct op_firefox_categories {
	struct op_string_pool names; /* a name's id is the index of its category */
	OP_VECTOR(const char *) colours;
	uint32_t *by_function;
};

void op_firefox_categories_init(struct op_firefox_categories *categories,
				const struct op_frame_tree *tree);
void op_firefox_categories_deinit(struct op_firefox_categories *categories);

/* Writes the member "categories". */
void op_firefox_put_categories(struct op_buffer *json,
			       const struct op_firefox_categories *categories);

#endif
