/* Names some windows of a segment and sends them. */
#ifndef PP_PUSH_UPLOAD_H
#define PP_PUSH_UPLOAD_H

#include "pp/source/fleet/schema.h"
#include "pp/source/segments/open_session.h"

struct op_sent_id {
	uint64_t key;
};

/* Set the first three members, and leave the rest zero. */
struct op_uploader {
	struct op_fleet *fleet;
	const struct op_query *query;
	const struct op_words *labels;
	uint64_t windows; /* sent so far */
	uint64_t samples;

	/* The stacks and functions that the server has for one day. */
	uint64_t day;
	OP_TABLE(struct op_sent_id) sent;
	struct op_string_pool warnings; /* that have been logged */
};

void op_uploader_deinit(struct op_uploader *uploader);

/* Returns the number that stands for a session's UUID in the tables. */
uint64_t op_fleet_session_id(const struct op_manifest *manifest);

/*
 * Returns the id that a run's windows are counted under. The session's UUID would not do, because
 * clones of a machine share it, and damage can change it.
 */
uint64_t op_fleet_run_id(const struct op_run *run);

/*
 * An upload can safely be repeated, whether or not it succeeded; see doc/fleet-schema.md. It fails
 * with OP_ERROR_CHANGED if the segment was merged or dropped meanwhile.
 */
int op_upload_windows(struct op_uploader *uploader, const struct op_open_session *session,
		      const struct op_segment_info *info, struct op_segment *segment, size_t first,
		      size_t count, struct op_error *err);

#endif
