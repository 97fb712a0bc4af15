/* Keeps a session within its bounds: merges old windows, and drops the oldest. For one thread. */
#ifndef DAEMON_STORE_UPKEEP_H
#define DAEMON_STORE_UPKEEP_H

#include "daemon/common/notices.h"
#include "daemon/common/settings.h"
#include "libop/session/write/directory.h"
#include "libop/session/write/writer.h"

/* Ages are measured on a clock that cannot be set, so that a wrong date drops nothing. */
struct op_upkeep_time {
	uint64_t wall_ns;
	uint64_t steady_ns; /* like CLOCK_BOOTTIME, it goes on during a suspend */
};

struct op_segment_note {
	uint64_t key; /* its number */
	bool is_known; /* the segment is closed and has been measured */
	uint64_t merge_again_at; /* after a failure that may pass */
	bool cannot_be_merged;
	int64_t ended_at; /* on the steady clock */
	uint64_t size; /* without its stack table */
	uint64_t stack_table_size;
};

/* Set the first three, and leave the rest zero. */
struct op_upkeep {
	struct op_bounds bounds;
	const struct op_session_dir *dir;
	struct op_notices *notices;

	uint64_t sweeps; /* how often files may have gone from the image store */
	struct op_upkeep_time now;
	OP_TABLE(struct op_segment_note) notes;
	uint64_t image_space; /* as of the last sweep */
	uint64_t image_space_added; /* what op_image_store_space_added gave then */
	uint64_t merge_again_at;
};

/* Call for each session, before its first window. */
void op_upkeep_begin(struct op_upkeep *upkeep, struct op_session_writer *session);
void op_upkeep_deinit(struct op_upkeep *upkeep);

/* Call after each window. Failures are logged: the next call tries again. */
void op_upkeep_run(struct op_upkeep *upkeep, struct op_session_writer *session,
		   struct op_upkeep_time now);

/* Removes the files of the image store that no session and no running process needs. */
void op_upkeep_sweep_images(struct op_upkeep *upkeep, struct op_session_writer *session);

/* Makes room for a copy of a binary. Returns false if it would take too much of --max-size. */
bool op_upkeep_make_room(struct op_upkeep *upkeep, struct op_session_writer *session,
			 uint64_t size);

#endif
