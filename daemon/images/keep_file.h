/* Identifies a sampled ELF file, and keeps its symbols and, if it may vanish, a copy. */
#ifndef DAEMON_IMAGES_KEEP_FILE_H
#define DAEMON_IMAGES_KEEP_FILE_H

#include "daemon/images/live_image.h"
#include "libop/session/directory.h"

/* A file as fstat sees it. While this stays the same, so does its content. */
struct op_file_stamp {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t changed;
};

struct op_kept_file {
	struct op_file_stamp key;
	struct op_image_id id;
};

struct op_file_keeper {
	const char *root; /* "" except in tests */
	const struct op_session_dir *dir;
	OP_TABLE(struct op_kept_file) kept;

	/* Is asked before a file is copied. */
	bool (*make_room)(void *context, uint64_t size);
	void *context;
};

enum op_keep_outcome { OP_KEPT, OP_NEVER_KEPT, OP_NOT_KEPT_YET };

/* Sets the image's id, if it can. */
enum op_keep_outcome op_keep_file(struct op_file_keeper *keeper, struct op_live_image *image,
				  const struct op_image_user *user, struct op_error *err);

#endif
