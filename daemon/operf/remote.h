/* operf --pause, --resume and --mark, which talk to the operf that is recording. */
#ifndef DAEMON_OPERF_REMOTE_H
#define DAEMON_OPERF_REMOTE_H

#include "daemon/control/socket.h"

struct op_remote_request {
	bool pauses;
	bool resumes;
	char *mark; /* or NULL */
};

static inline bool op_remote_is_wanted(const struct op_remote_request *request)
{
	return request->pauses || request->resumes || request->mark;
}

int op_remote_set_mark(struct op_remote_request *request, const char *mark, struct op_error *err);

/* Returns once the request has taken effect. It also works if the collector is oprofiled. */
int op_remote_send(const struct op_remote_request *request, const char *session_dir,
		   struct op_error *err);

#endif
