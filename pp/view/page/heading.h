/* What the HTML page says about the recording as a whole. See data.h. */
#ifndef PP_VIEW_PAGE_HEADING_H
#define PP_VIEW_PAGE_HEADING_H

#include "pp/view/view.h"

/* Writes the members from "title" to "groupsArePaths". */
void op_html_put_heading(const struct op_profile *profile, const struct op_view_options *options,
			 struct op_buffer *json);

/* Writes the members of "comparison", except for its slices. */
void op_html_put_sides(const struct op_profile *profile, const struct op_view_options *options,
		       struct op_buffer *json);

#endif
