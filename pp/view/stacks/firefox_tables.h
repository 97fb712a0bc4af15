/* The tables of a Firefox Profiler file that all of its threads share. */
#ifndef PP_VIEW_STACKS_FIREFOX_TABLES_H
#define PP_VIEW_STACKS_FIREFOX_TABLES_H

#include "pp/view/stacks/firefox_categories.h"

/* Writes the members "libs" and "shared". Functions, frames and stacks keep the tree's indexes. */
void op_firefox_put_tables(struct op_buffer *json, const struct op_frame_tree *tree,
			   const struct op_firefox_categories *categories);

#endif
