/* Sends what the server lacks of a session. The server alone knows how far that has got. */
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

/* Call before op_query_finish. */
void op_push_prepare(struct op_push_request *request);

/* If it follows, it returns only for an error that will not pass. */
int op_push(struct op_server *server, const struct op_push_request *request, struct op_error *err);

#endif
