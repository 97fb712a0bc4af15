/*
 * Where opfleet push sends windows. An implementation embeds this struct as its first member.
 * to_fleet.c is the one for ClickHouse.
 */
#ifndef PP_PUSH_DESTINATION_H
#define PP_PUSH_DESTINATION_H

#include "pp/source/segments/open_session.h"

struct op_run_progress {
	uint64_t key; /* the run's id */
	uint32_t number;
	uint64_t next_sequence;
};

/* How much of a session has been sent. */
struct op_push_progress {
	OP_TABLE(struct op_run_progress) runs;
	uint64_t sent_until_ns;
};

/* Windows that were dropped or damaged before they were sent. */
struct op_push_gap {
	uint64_t session;
	const struct op_run *run;
	uint64_t first_sequence;
	uint64_t sequences;
	uint64_t start_ns;
	uint64_t end_ns;
};

/* Consecutive windows of one segment, within one day. */
struct op_window_range {
	const struct op_open_session *session;
	const struct op_segment_info *info;
	struct op_segment *segment;
	size_t first;
	size_t count;
};

/*
 * Fails if what was read of the range may lack samples or names that a later try would find. Call
 * it just before sending, because a window is sent only once.
 */
int op_window_range_check_read(const struct op_window_range *range, struct op_error *err);

struct op_destination {
	/*
	 * Asks the server what it already has. This is NULL if the server cannot tell. Such a
	 * server counts a repeated window twice, so windows are sent to it one at a time.
	 */
	int (*ask_progress)(struct op_destination *destination, const struct op_manifest *manifest,
			    struct op_push_progress *progress, struct op_error *err);

	/* It fails with OP_ERROR_CHANGED if the segment was merged or dropped meanwhile. */
	int (*send)(struct op_destination *destination, const struct op_window_range *range,
		    struct op_error *err);

	/* May be NULL. */
	int (*record_gap)(struct op_destination *destination, const struct op_push_gap *gap,
			  struct op_error *err);

	void (*destroy)(struct op_destination *destination);

	uint64_t horizon_ns; /* windows that start before this are not wanted */

	/* Totals of what has been sent. */
	uint64_t windows;
	uint64_t samples;
	uint64_t refused_windows;
	struct op_string_pool logged_warnings;
};

void op_destination_destroy(struct op_destination *destination);

/* Logs those of the warnings that it has not logged before. */
void op_destination_log_warnings(struct op_destination *destination,
				 const struct op_words *warnings);

/* These borrow the query and the labels, which are KEY=VALUE. Neither connects yet. */
struct op_destination *op_fleet_destination(const char *url, const struct op_query *query,
					    const struct op_words *labels, struct op_error *err);
struct op_destination *op_pyroscope_destination(const char *url, const char *service,
						const struct op_query *query,
						const struct op_words *labels,
						struct op_error *err);

/* Returns the number that stands for a session's UUID in the tables. */
uint64_t op_fleet_session_id(const struct op_manifest *manifest);

/*
 * Returns the id that a run's windows are counted under. The session's UUID would not do, because
 * clones of a machine share it, and damage can change it.
 */
uint64_t op_fleet_run_id(const struct op_run *run);

#endif
