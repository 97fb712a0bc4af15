/* Identifies a sampled ELF file, and keeps its symbols and, if it may vanish, a copy. */
#ifndef DAEMON_STORE_KEEP_FILE_H
#define DAEMON_STORE_KEEP_FILE_H

#include "daemon/store/keep_env.h"
#include "daemon/store/sampled_file.h"

struct op_kept_file {
	struct op_file_stamp key;
	struct op_image_id id;
};

/* The files that need not be looked at again. */
struct op_kept_files {
	OP_TABLE(struct op_kept_file) table;
};

/* Sets the image's id, if it can. */
enum op_keep_outcome op_keep_file(const struct op_keep_env *env, struct op_kept_files *kept,
				  struct op_live_image *image, const struct op_image_user *user,
				  struct op_error *err);

#endif
