/* Reads a session that OProfile recorded into one run and one window. */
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

	/* The locator fills these in. The session frees the strings, which may stay NULL. */
	char *located; /* the file that stands for it */
	char *problem; /* why there is none */
	char *caution; /* why it may be the wrong one */
	struct op_image_id id;
	uint64_t text_offset; /* of vmlinux's .text in the file */
};

/* Looks for the binary of an image, and fills in what it found. */
typedef void op_odb_locator(void *context, struct op_odb_image *image);

/* Describes one sample file. The ids are those of the session's window. */
struct op_odb_source {
	char *path; /* relative to the session */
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

/* A file that cannot be read adds a warning to the run. It fails if no file can be read. */
int op_odb_session_read(struct op_odb_session *session, const char *path, op_odb_locator *locator,
			void *context, struct op_error *err);
void op_odb_session_deinit(struct op_odb_session *session);

/* Adds the paths of the files under stats/, relative to the session. */
void op_odb_list_statistics(const char *session_path, struct op_words *paths);

#endif
