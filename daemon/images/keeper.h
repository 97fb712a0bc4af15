/* Identifies sampled images and saves their symbols in the image store. For one thread. */
#ifndef DAEMON_IMAGES_KEEPER_H
#define DAEMON_IMAGES_KEEPER_H

#include "daemon/images/live_image.h"
#include "daemon/notices.h"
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

struct op_keeper {
	const char *root; /* "" except in tests */
	const struct op_session_dir *dir;
	OP_TABLE(struct op_kept_file) kept;
};

void op_keeper_deinit(struct op_keeper *keeper);

/* Sets the image's id, its problem and its keep_state. */
void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user);

/* The kernel's own code. Its size is 0 if its addresses are hidden. */
struct op_kernel_text {
	struct op_live_image *image;
	uint64_t start;
	uint64_t size;
};

/* Reads all of kallsyms only if the store does not have this kernel yet. */
struct op_kernel_text op_keep_kernel(const char *root, const struct op_session_dir *dir,
				     struct op_notices *notices);

#endif
