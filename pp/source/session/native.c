#include "pp/source/session/native.h"

#include "libop/odb/session.h"
#include "libop/session/read/recovery.h"
#include "libop/session/write/directory.h"
#include "libutil/directory.h"
#include "libutil/log.h"

static int open_session(struct op_open_session *session, const struct op_query *query,
			struct op_error *err)
{
	(void)query;
	if (op_manifest_load(session->fd, &session->manifest, err) < 0)
		return -1;
	if (op_odb_session_exists(session->path))
		op_log("warning: %s also holds OProfile's sample files, which are left out; move "
		       "its {root} and {kern} to a session of their own",
		       session->path);
	return 0;
}

static struct op_segment *open_segment(const struct op_open_session *session,
				       const struct op_segment_info *info, struct op_error *err)
{
	return op_segment_open(session->fd, info->number,
			       op_manifest_run(&session->manifest, info->run), err);
}

/* A segment holds samples of every kind, so the query rules out no file. */
static void list_files(const struct op_open_session *session, const struct op_query *query,
		       struct op_words *paths)
{
	(void)query;
	op_list_tree(session->path, paths);
}

static bool was_retired(const struct op_open_session *session, const struct op_segment_info *info)
{
	return op_segment_was_retired(session->fd, info->number);
}

const struct op_session_format op_native_format = {
	.is_at = op_is_session,
	.open = open_session,
	.open_segment = open_segment,
	.list_files = list_files,
	.was_retired = was_retired,
};
