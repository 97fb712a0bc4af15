/*
 * Sends the windows of a session that the server lacks. No progress is stored on the host; the
 * server is asked for it.
 */
#ifndef PP_PUSH_PUSH_H
#define PP_PUSH_PUSH_H

#include "pp/query/query.h"
#include "pp/source/fleet/server.h"

struct op_push_request {
	struct op_query query; /* for where the sessions and the binaries are */
	struct op_words labels; /* KEY=VALUE */
	bool follows;
	uint64_t interval_ns;
};

/* Call this before op_query_finish. */
void op_push_prepare(struct op_push_request *request);

/* With --follow, this returns only after an error that trying again cannot fix. */
int op_push(struct op_server *server, const struct op_push_request *request, struct op_error *err);

#endif
