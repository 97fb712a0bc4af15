/* The table of profile sources. */
#ifndef PP_LOAD_SOURCES_H
#define PP_LOAD_SOURCES_H

#include "pp/source/source.h"

const struct op_profile_source *op_profile_source_for(const struct op_query *query);

#endif
