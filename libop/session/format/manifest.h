/* A session's manifest: its identity, its runs, and which segments belong to it. */
#ifndef LIBOP_SESSION_FORMAT_MANIFEST_H
#define LIBOP_SESSION_FORMAT_MANIFEST_H

#include "libop/session/format/run.h"
#include "libop/session/format/window.h"
#include "libutil/private_file.h"
#include "libutil/units.h"

#define OP_MANIFEST_FILE "manifest"

/* The longest time that a segment spans before it is merged. */
#define OP_SEGMENT_SPAN (10 * OP_MINUTE)

enum { OP_UUID_SIZE = 16 };

struct op_segment_info {
	uint32_t number;
	uint32_t run;
	uint64_t first_sequence; /* of its windows */
	uint64_t start_ns;

	/* These three are 0 while the segment is open. Only its index has the values then. */
	uint64_t next_sequence;
	uint64_t end_ns;
	uint64_t samples;

	uint64_t resolution_ns; /* the length that its windows were merged to, or 0 */
	uint32_t stack_table; /* its number, or 0 for a segment of format version 1 */
};

/* Adds a window to the segment's totals. */
void op_segment_info_count(struct op_segment_info *info, uint64_t last_sequence, uint64_t end_ns,
			   const struct op_ledger *ledger);

struct op_manifest {
	uint8_t uuid[OP_UUID_SIZE];
	uint32_t next_segment;
	uint64_t next_sequence; /* as of the last segment that was closed */
	uint64_t dropped_samples; /* those in the segments dropped for --keep or --max-size */
	uint64_t dropped_until_ns;
	bool is_excerpt; /* oparchive made it from another session, and renumbered the windows */
	bool has_unknown_data; /* outside its runs; see op_manifest_check_rewritable */
	OP_VECTOR(struct op_run) runs;
	OP_VECTOR(struct op_segment_info) segments;
};

/* Starts a new session's manifest, with a random UUID. */
int op_manifest_init(struct op_manifest *manifest, struct op_error *err);

/* Gives the session a random UUID if it has none, which can happen after damage. */
int op_manifest_ensure_uuid(struct op_manifest *manifest, struct op_error *err);

/*
 * Fails as NOT_FOUND or DAMAGED, from which op_manifest_load can recover, or as UNSUPPORTED if the
 * session needs a later opscope.
 */
int op_manifest_read(int session_fd, struct op_manifest *manifest, struct op_error *err);
void op_manifest_deinit(struct op_manifest *manifest);

/* Fails as UNSUPPORTED if writing it again would drop data that a later opscope has added. */
int op_manifest_check_rewritable(const struct op_manifest *manifest, struct op_error *err);
void op_manifest_encode(const struct op_manifest *manifest, struct op_buffer *file);

/* Replaces the manifest atomically, and syncs it. */
int op_manifest_write(int session_fd, const struct op_manifest *manifest,
		      const struct op_ownership *ownership, struct op_error *err);

/* Returns NULL if no run has this number. */
const struct op_run *op_manifest_run(const struct op_manifest *manifest, uint32_t number);

bool op_manifest_uses_stack_table(const struct op_manifest *manifest, uint32_t number);
bool op_manifest_lists_segment(const struct op_manifest *manifest, uint32_t number);

/* The manifest must have a run. */
static inline struct op_run *op_manifest_last_run(const struct op_manifest *manifest)
{
	return &manifest->runs.items[manifest->runs.count - 1];
}

struct op_file_name {
	char text[32];
};

struct op_file_name op_segment_name(uint32_t number);

/* Returns false if the name is not that of a segment. */
bool op_segment_number(const char *name, uint32_t *number);

#endif
