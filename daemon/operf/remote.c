#include "daemon/operf/remote.h"

#include "libop/session/format/window.h"
#include "libutil/units.h"

/* A script may start operf in the background, and talk to it at once. */
#define START_PATIENCE OP_SECOND
#define START_INTERVAL (10 * OP_MILLISECOND)

int op_remote_set_mark(struct op_remote_request *request, const char *mark, struct op_error *err)
{
	if (strlen(mark) > OP_LONGEST_MARK)
		return op_fail(err, "a mark has at most %d bytes", OP_LONGEST_MARK);

	/* Profile specifications trim their words too, so the mark can be matched. */
	auto_free char *copy = op_strdup(mark);

	op_replace_string(&request->mark, op_trim(copy));
	return 0;
}

static int call(const char *session_dir, enum op_verb verb, const char *argument,
		struct op_error *err)
{
	const struct timespec interval = op_ns_timespec(START_INTERVAL);
	struct op_error of_daemon;

	for (uint64_t waited = 0;; waited += START_INTERVAL) {
		if (op_control_call(session_dir, OP_OPERF, verb, argument, NULL, err) == 0)
			return 0;
		if (err->code != ESRCH)
			return -1;
		if (op_control_call(session_dir, OP_DAEMON, verb, argument, NULL, &of_daemon) == 0)
			return 0;
		if (of_daemon.code != ESRCH)
			*err = of_daemon;
		if (err->code != ESRCH || waited >= START_PATIENCE)
			return -1;
		nanosleep(&interval, NULL);
	}
}

/* Pause, mark, and then resume. The mark then covers exactly the samples that follow. */
int op_remote_send(const struct op_remote_request *request, const char *session_dir,
		   struct op_error *err)
{
	if (request->pauses && request->resumes)
		return op_fail(err, "give either --pause or --resume");
	if ((request->pauses && call(session_dir, OP_VERB_STOP, NULL, err) < 0) ||
	    (request->mark && call(session_dir, OP_VERB_MARK, request->mark, err) < 0))
		return -1;
	return request->resumes ? call(session_dir, OP_VERB_START, NULL, err) : 0;
}
