/* Where a profile's samples came from, and what became of those that it does not hold. */
#ifndef PP_MODEL_PROVENANCE_H
#define PP_MODEL_PROVENANCE_H

#include "libop/session/format/manifest.h"
#include "libop/session/format/window.h"
#include "libutil/string_pool.h"
#include "pp/query/spec.h"

/* Describes one of the things that were read. It borrows from the state of the profile source. */
struct op_recording {
	const char *title; /* what reports call such a thing: "Session" or "Fleet" */
	const char *path; /* a directory or a URL */
	const struct op_manifest *manifest;
	bool is_live; /* a collector is still adding to its last run */

	/* If its one run sums up many real ones, this says which, as in "12 hosts". Else NULL. */
	const char *scope;
};

struct op_read_run_key {
	uint32_t recording; /* its index */
	uint32_t number;
};

enum op_run_kind {
	OP_RUN_OF_A_SPAN, /* it lasted for as long as the user chose */
	OP_RUN_OF_A_COMMAND,
	OP_RUN_OF_A_PART, /* of a command, as with --duration, --delay or triggers */
};

/* The selected part of one run. */
struct op_read_run {
	struct op_read_run_key key;
	enum op_run_kind kind;
	bool has_failed; /* its command exited with a failure */
	size_t selected_events;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t length_ns; /* for how long it was sampling, or 0 if that is unknown */

	/* The time in which there were no samples, and whether length_ns includes it. */
	uint64_t silent_ns;
	bool counts_silence;
};

/* Consecutive windows of one run that have the same mark. */
struct op_marked_span {
	const char *text; /* it belongs to the pool of recorded marks */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t last_sequence;
};

struct op_provenance {
	OP_VECTOR(struct op_recording) recordings;
	OP_TABLE(struct op_read_run) runs;
	const struct op_spec *spec; /* borrowed from the query */
	const char *archive; /* an absolute path, or NULL; borrowed from the query */

	/* What the profile source keeps open for as long as the profile lives. */
	void *source_state;
	void (*destroy_source_state)(void *state);

	/*
	 * These sum up the windows that were read. Each of their stored samples is either in the
	 * profile, idle, left out by the query, or unreadable.
	 */
	uint64_t window_count;
	uint64_t start_ns;
	uint64_t end_ns;
	struct op_ledger ledger;
	uint64_t left_out;
	uint64_t unreadable;

	/* The time of since: lies inside a window. */
	bool begins_within_window;

	/* That window was read, because no window starts in the range. */
	bool has_enclosing_window;

	OP_VECTOR(struct op_marked_span) marks; /* of the windows that were read, in that order */
	struct op_string_pool recorded_marks; /* those of the other windows too */

	struct op_words warnings;

	/* The paths of the script images in the segments that were read, selected or not. */
	struct op_words script_images;

	/* These help to explain an empty profile. The span is set only if no window was read. */
	struct op_string_pool recorded_applications;
	uint64_t recorded_start_ns;
	uint64_t recorded_end_ns;
};

void op_provenance_deinit(struct op_provenance *provenance);

/* Returns the run whose machine heads a report, or NULL if there is none. */
const struct op_run *op_first_run(const struct op_provenance *provenance);

/* The share of the samples taken that are not there to be reported. */
double op_missing_percent(const struct op_provenance *provenance);

/* The lengths of the runs, added up. */
uint64_t op_sampled_length(const struct op_provenance *provenance);

/* Prints to stderr. Unless all are wanted, it stops after a dozen. */
void op_print_warnings(const struct op_provenance *provenance, bool all);

#endif
