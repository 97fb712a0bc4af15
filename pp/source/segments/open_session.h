/*
 * An open session, seen as a manifest and its segments. Its format hides whether those are our own
 * files or are made up in memory from OProfile's.
 */
#ifndef PP_SOURCE_SEGMENTS_OPEN_SESSION_H
#define PP_SOURCE_SEGMENTS_OPEN_SESSION_H

#include "libop/session/read/segment.h"
#include "pp/model/profile.h"

struct op_open_session {
	char *path;
	int fd;
	int images_fd; /* -1 if its directory has no image store */
	struct op_manifest manifest;
	bool is_recording;
	const struct op_session_format *format;
	void *format_state;
};

struct op_sessions {
	OP_VECTOR_FIELDS(struct op_open_session);
};

/* The file that was taken for an image, in formats that record only paths. */
struct op_located_image {
	const char *path; /* or NULL */
	const char *caution; /* why that file may be the wrong one, or NULL */
};

/* To add a format, define this struct and list it in pp/source/session/session.c. */
struct op_session_format {
	/*
	 * The program that writes this format, or NULL if it is our own. Archives hold the files of
	 * a foreign session unchanged, and it cannot be pushed to a fleet.
	 */
	const char *foreign_writer;

	bool (*is_at)(const char *path);

	/* Fills in the manifest. Fails with OP_ERROR_NOT_FOUND for a session of another format. */
	int (*open)(struct op_open_session *session, const struct op_query *query,
		    struct op_error *err);
	struct op_segment *(*open_segment)(const struct op_open_session *session,
					   const struct op_segment_info *info,
					   struct op_error *err);

	/* Adds the paths, relative to the session, of the files that hold the selected samples. */
	void (*list_files)(const struct op_open_session *session, const struct op_query *query,
			   struct op_words *paths);

	/* The remaining members may be NULL. This one frees format_state. */
	void (*close)(struct op_open_session *session);

	/* Whether a writer has merged or dropped the segment since the manifest was read. */
	bool (*was_retired)(const struct op_open_session *session,
			    const struct op_segment_info *info);

	/* image is an id in the session's segments. */
	struct op_located_image (*locate_image)(const struct op_open_session *session,
						uint32_t image);

	/* Adds the cautions of all located images. */
	void (*list_cautions)(const struct op_open_session *session, struct op_words *cautions);

	/* Reads the names of JIT code from the file that locate_image gave. */
	int (*read_jit_code)(const char *path, struct op_jit_code *code, struct op_error *err);

	/* Files of the session directory that belong in an archive. The list ends with NULL. */
	const char *const *companions;
};

void op_session_close(struct op_open_session *session);
void op_sessions_deinit(struct op_sessions *sessions);

struct op_segment *op_session_open_segment(const struct op_open_session *session,
					   const struct op_segment_info *info,
					   struct op_error *err);

/* Whether a writer has merged or dropped the segment since the manifest was read. */
bool op_session_has_retired(const struct op_open_session *session,
			    const struct op_segment_info *info);

/*
 * Reads the manifest again after the writer has changed it. Sets index to the segment that begins
 * with the window of this sequence number, or to the next. It fails with OP_ERROR_CHANGED if that
 * window has been merged with earlier ones.
 */
int op_session_catch_up(struct op_open_session *session, uint64_t sequence, size_t *index,
			struct op_error *err);

/* Sets an error of the kind OP_ERROR_CHANGED, and returns -1. */
int op_fail_as_changing(const struct op_open_session *session, struct op_error *err);

/* Returns info. If the segment is still being written, its end and totals are filled in. */
struct op_segment_info op_session_segment_extent(const struct op_open_session *session,
						 const struct op_segment_info *info);

/* Whether the segment or the run can have windows in the specification's range of time. */
bool op_segment_is_in_range(const struct op_segment_info *info, const struct op_spec *spec);
bool op_run_is_in_range(const struct op_manifest *manifest, const struct op_run *run,
			const struct op_spec *spec);

/* Copies the run's warnings to the profile, and adds one if the run was cut off. */
void op_warn_about_run(struct op_profile *profile, const struct op_open_session *session,
		       const struct op_run *run);

#endif
