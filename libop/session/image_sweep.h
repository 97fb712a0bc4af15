/* Keeps the image store from growing with every rebuild. */
#ifndef LIBOP_SESSION_IMAGE_SWEEP_H
#define LIBOP_SESSION_IMAGE_SWEEP_H

#include "libop/session/directory.h"

/*
 * Removes what no session in the directory refers to: copies at once, and symbols, which are small
 * and slow to make, after a week. Does nothing if a session cannot be read. No collector may be
 * running.
 */
void op_sweep_images(const struct op_session_dir *dir);

#endif
