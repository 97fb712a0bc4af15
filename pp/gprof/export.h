/* One run of opgprof. */
#ifndef PP_GPROF_EXPORT_H
#define PP_GPROF_EXPORT_H

#include "pp/query/query.h"

struct op_gprof_request {
	struct op_query query;
	char *output_path;
	double threshold; /* percent */
};

int op_export_to_gprof(const struct op_gprof_request *request, struct op_error *err);

#endif
