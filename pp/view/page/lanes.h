/* Sorts a profile's threads into the page's lanes. */
#ifndef PP_VIEW_PAGE_LANES_H
#define PP_VIEW_PAGE_LANES_H

#include "pp/model/profile.h"

struct op_html_lanes;

/* The busiest threads get a lane each. The others share one for each pool. */
struct op_html_lanes *op_html_lanes_create(const struct op_profile *profile);
void op_html_lanes_destroy(struct op_html_lanes *lanes);

/* A comparison has no lanes, and then this returns 0. */
uint32_t op_html_lane_of(const struct op_html_lanes *lanes, const struct op_profile_sample *sample);

/* Adds the member "lanes". */
void op_html_lanes_put(const struct op_html_lanes *lanes, struct op_buffer *json);

#endif
