/* Sends the windows of a session that a destination lacks. */
#ifndef PP_PUSH_PUSH_H
#define PP_PUSH_PUSH_H

#include "pp/query/query.h"

struct op_push_request {
	struct op_query query; /* for where the sessions and the binaries are */
	struct op_words labels; /* KEY=VALUE */
	char *pyroscope_service; /* NULL if the server is ClickHouse */
	bool follows;
	uint64_t interval_ns;
};

/* Call this before op_query_finish. */
void op_push_prepare(struct op_push_request *request);

/* With --follow, this returns only after an error that trying again cannot fix. */
int op_push(const char *url, const struct op_push_request *request, struct op_error *err);

#endif
