/* A session's manifest: its identity, its runs, and which segments belong to it. */
#ifndef LIBOP_SESSION_FORMAT_MANIFEST_H
#define LIBOP_SESSION_FORMAT_MANIFEST_H

#include "libop/session/format/run.h"
#include "libop/session/format/window.h"
#include "libutil/private_file.h"
#include "libutil/units.h"

#define OP_MANIFEST_FILE "manifest"

/* The most that a segment spans as it is recorded. */
#define OP_SEGMENT_SPAN (10 * OP_MINUTE)

enum { OP_UUID_SIZE = 16 };

struct op_segment_info {
	uint32_t number;
	uint32_t run;
	uint64_t first_sequence; /* of its windows */
	uint64_t start_ns;

	/* All 0 while the segment is open: then only its index knows. */
	uint64_t next_sequence;
	uint64_t end_ns;
	uint64_t samples;

	uint64_t resolution_ns; /* that its windows were merged to, or 0 */
};

/* Adds a window to its totals. */
void op_segment_info_count(struct op_segment_info *info, uint64_t last_sequence, uint64_t end_ns,
			   const struct op_ledger *ledger);

struct op_manifest {
	uint8_t uuid[OP_UUID_SIZE];
	uint32_t next_segment;
	uint64_t next_sequence; /* as of the last segment that was closed */
	uint64_t dropped_samples; /* with old segments, to stay within bounds */
	uint64_t dropped_until_ns;
	bool is_excerpt; /* of another session, whose windows it numbers anew */
	OP_VECTOR(struct op_run) runs;
	OP_VECTOR(struct op_segment_info) segments;
};

/* Starts a new session's manifest, with a random UUID. */
int op_manifest_init(struct op_manifest *manifest, struct op_error *err);

/* Gives it a random UUID if it has none, as after damage. */
int op_manifest_ensure_uuid(struct op_manifest *manifest, struct op_error *err);

/* Fails as NOT_FOUND if there is no manifest, or as DAMAGED. See recovery.h. */
int op_manifest_read(int session_fd, struct op_manifest *manifest, struct op_error *err);
void op_manifest_deinit(struct op_manifest *manifest);

void op_manifest_encode(const struct op_manifest *manifest, struct op_buffer *file);

/* Replaces the manifest in one step, and syncs it. */
int op_manifest_write(int session_fd, const struct op_manifest *manifest,
		      const struct op_ownership *ownership, struct op_error *err);

/* NULL if there is none with this number. */
const struct op_run *op_manifest_run(const struct op_manifest *manifest, uint32_t number);

struct op_file_name {
	char text[32];
};

struct op_file_name op_segment_name(uint32_t number);

/* False if it is not a segment's name. */
bool op_segment_number(const char *name, uint32_t *number);

#endif
