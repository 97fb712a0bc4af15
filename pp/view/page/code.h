/* The source and assembly of the hot functions, for the HTML page. See data.h. */
#ifndef PP_VIEW_PAGE_CODE_H
#define PP_VIEW_PAGE_CODE_H

#include "pp/view/view.h"

struct op_html_code;

/* With --no-source the result holds no code. */
struct op_html_code *op_html_code_create(const struct op_profile *profile,
					 const struct op_view_options *options);
void op_html_code_destroy(struct op_html_code *code);

/* These return an index into the page's locations or files, or -1 if there is none. */
int32_t op_html_code_location(const struct op_html_code *code, uint32_t location);
int32_t op_html_code_file(struct op_html_code *code, const char *path);

/* Puts the text around a line of that image into the page, and returns the index of its file. */
int32_t op_html_code_show_line(struct op_html_code *code, struct op_source_line line,
			       uint32_t image);

/* Writes the members "locations", "images", "files" and "listings". */
void op_html_code_put(struct op_html_code *code, struct op_buffer *json);

#endif
