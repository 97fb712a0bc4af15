/* A session that OProfile recorded, read into one run and one window. */
#ifndef LIBOP_ODB_SESSION_H
#define LIBOP_ODB_SESSION_H

#include "libop/session/format/run.h"
#include "libop/session/format/window.h"

/* OProfile knows an image by its path and its time alone. */
struct op_odb_image {
	enum op_image_kind kind;
	bool is_vmlinux;
	const char *path;
	uint64_t mtime; /* in seconds; 0 if unknown */
	uint64_t recorded_at; /* in nanoseconds */

	/* What the locator makes of it. The strings are freed for it, and may stay NULL. */
	char *located; /* the file that stands for it */
	char *problem; /* why there is none */
	char *caution; /* why it may be the wrong one */
	struct op_image_id id;
	uint64_t text_offset; /* of vmlinux's .text in the file */
};

typedef void op_odb_locator(void *context, struct op_odb_image *image);

/* One sample file, by the window's ids. */
struct op_odb_source {
	char *path; /* from the session */
	uint32_t event;
	uint32_t image; /* for arcs, the callee's */
	uint32_t context;
};

struct op_odb_session {
	struct op_run run;
	struct op_window window;
	OP_VECTOR(struct op_odb_image) images; /* by the window's ids */
	OP_VECTOR(struct op_odb_source) sources;
};

/* Whether this directory holds OProfile's sample files. */
bool op_odb_session_exists(const char *path);

/* Files that cannot be read become warnings of the run, unless none can. */
int op_odb_session_read(struct op_odb_session *session, const char *path, op_odb_locator *locator,
			void *context, struct op_error *err);
void op_odb_session_deinit(struct op_odb_session *session);

/* Adds the paths, from the session, of its files under stats/. */
void op_odb_list_statistics(const char *session_path, struct op_words *paths);

#endif
