/*
 * A session file that is only appended to. It is opened for each append, because a segment may
 * have more files than the process may keep open.
 */
#ifndef LIBOP_SESSION_WRITE_GROWING_FILE_H
#define LIBOP_SESSION_WRITE_GROWING_FILE_H

#include "libop/session/format/block.h"
#include "libutil/private_file.h"

/* All zeros is a file that has not been created yet. */
struct op_growing_file {
	uint64_t size;
	bool needs_sync;
};

/* Where some growing files are, and the disk space that they take together. */
struct op_file_group {
	int dir_fd;
	struct op_ownership ownership;
	uint64_t space;
};

/* The offset at which the next block will start. */
static inline uint64_t op_growing_file_end(const struct op_growing_file *file)
{
	return file->size ?: OP_FILE_HEADER_SIZE;
}

/* Writes the header first if the file is new. A failure may leave it ending in half a block. */
int op_growing_file_append(struct op_growing_file *file, struct op_file_group *group,
			   const char *name, enum op_file_kind kind, const struct op_buffer *blocks,
			   struct op_error *err);

/* Does nothing unless the file has grown since it was last synced. */
int op_growing_file_sync(struct op_growing_file *file, const struct op_file_group *group,
			 const char *name, struct op_error *err);

/* Syncs the directory, so that the names of new files survive a power cut. */
int op_file_group_sync(const struct op_file_group *group, struct op_error *err);

#endif
