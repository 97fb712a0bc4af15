/* opimport's conversion of OProfile's sample files and sessions. */
#ifndef PP_ARCHIVE_IMPORT_H
#define PP_ARCHIVE_IMPORT_H

#include "pp/query/query.h"

struct op_import_request {
	struct op_query query; /* only where to look for binaries */
	const char *input;
	char *output;
	char *abi; /* or NULL */
	bool force;
};

/* Rewrites one of OProfile's sample files in this machine's layout. */
int op_import_file(const struct op_import_request *request, struct op_error *err);

/* Converts an archive, a session directory or one session of OProfile's to our format. */
int op_import_sessions(struct op_import_request *request, struct op_error *err);

#endif
