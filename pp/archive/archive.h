/* One run of oparchive. */
#ifndef PP_ARCHIVE_ARCHIVE_H
#define PP_ARCHIVE_ARCHIVE_H

#include "pp/query/query.h"

struct op_archive_request {
	struct op_query query;
	char *directory; /* or NULL, if only listing */
	bool only_lists;
	bool with_sources;
};

int op_archive(const struct op_archive_request *request, struct op_error *err);

#endif
