/* The source and assembly of the hot functions, for the HTML page. See data.h. */
#ifndef PP_VIEW_PAGE_CODE_H
#define PP_VIEW_PAGE_CODE_H

#include "pp/view/view.h"

struct op_html_code;

/* With --no-source it is empty. */
struct op_html_code *op_html_code_create(const struct op_profile *profile,
					 const struct op_view_options *options);
void op_html_code_destroy(struct op_html_code *code);

/* Indexes into the page's locations and files; or -1. */
int32_t op_html_code_location(const struct op_html_code *code, uint32_t location);
int32_t op_html_code_file(struct op_html_code *code, const char *path);

/* The members "locations", "images", "files" and "listings". */
void op_html_code_put(struct op_html_code *code, struct op_buffer *json);

#endif
