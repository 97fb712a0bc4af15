/* Removes unused files from the image store, which would otherwise grow with every rebuild. */
#ifndef LIBOP_SESSION_WRITE_IMAGE_SWEEP_H
#define LIBOP_SESSION_WRITE_IMAGE_SWEEP_H

#include "libop/session/write/directory.h"
#include "libutil/string_pool.h"

/*
 * Removes the files of the images that no session in the directory refers to. Copies are removed at
 * once. Symbols stay for a week, because they are small and slow to make. It does nothing if a
 * session cannot be read. No collector may be running.
 */
void op_sweep_images(const struct op_session_dir *dir);

/*
 * The same for a running collector, except that symbols are removed at once too. in_use holds, as
 * text, the ids of the images that later windows may refer to. The function adds the ids that the
 * collector's session uses, and returns the disk space of all those images.
 */
uint64_t op_sweep_images_while_recording(const struct op_session_dir *dir, int session_fd,
					 struct op_string_pool *in_use);

#endif
