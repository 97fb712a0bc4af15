/* Names some windows of a segment, and sends them to the fleet's tables. */
#ifndef PP_PUSH_UPLOAD_H
#define PP_PUSH_UPLOAD_H

#include "pp/push/destination.h"
#include "pp/source/fleet/schema.h"

struct op_sent_id {
	uint64_t key;
};

/* Set the first four members, and leave the rest zero. */
struct op_uploader {
	struct op_destination *destination; /* which has the counts */
	struct op_fleet *fleet;
	const struct op_query *query;
	const struct op_words *labels;

	/* The stacks and functions that the server has for one day. */
	uint64_t day;
	OP_TABLE(struct op_sent_id) sent;
};

void op_uploader_deinit(struct op_uploader *uploader);

/* An upload can safely be repeated, whether or not it succeeded; see doc/formats.md. */
int op_upload_windows(struct op_uploader *uploader, const struct op_window_range *range,
		      struct op_error *err);

#endif
