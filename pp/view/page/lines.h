/*
 * The source lines that each stack passes through, for the HTML page. The call tree has only
 * functions, so it cannot say which line made a call. See data.h.
 */
#ifndef PP_VIEW_PAGE_LINES_H
#define PP_VIEW_PAGE_LINES_H

#include "pp/analysis/call_tree.h"
#include "pp/view/page/code.h"

struct op_html_lines;

/* Each is the index of a chain of lines, or -1 if it would be empty. */
struct op_html_chains {
	int32_t own; /* the sampled function, and those inlined into it */
	int32_t callers;
};

/* Gives the page's id for a symbol that is in the tree. */
typedef uint32_t op_html_function_id(void *context, uint32_t symbol);

/* Only the hot functions get lines, and none does unless they are wanted. */
struct op_html_lines *op_html_lines_create(const struct op_profile *profile,
					   const struct op_call_tree *tree,
					   struct op_html_code *code, bool are_wanted);
void op_html_lines_destroy(struct op_html_lines *lines);

/* It also asks the code for the text of those lines. */
struct op_html_chains op_html_lines_of(struct op_html_lines *lines,
				       const struct op_profile_sample *sample);

/* Writes the member "sourceLines". */
void op_html_lines_put(const struct op_html_lines *lines, op_html_function_id *id_of, void *context,
		       struct op_buffer *json);

#endif
