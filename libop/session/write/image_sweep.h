/* Keeps the image store from growing with every rebuild. */
#ifndef LIBOP_SESSION_WRITE_IMAGE_SWEEP_H
#define LIBOP_SESSION_WRITE_IMAGE_SWEEP_H

#include "libop/session/write/directory.h"
#include "libutil/string_pool.h"

/*
 * Removes what no session in the directory refers to: copies at once, and symbols, which are small
 * and slow to make, after a week. Does nothing if a session cannot be read. No collector may be
 * running.
 */
void op_sweep_images(const struct op_session_dir *dir);

/*
 * The same for the collector itself, and with symbols going at once. in_use holds the ids, as text,
 * that it may yet refer to; those of its session are added. Returns the disk space of all those.
 */
uint64_t op_sweep_images_while_recording(const struct op_session_dir *dir, int session_fd,
					 struct op_string_pool *in_use);

#endif
