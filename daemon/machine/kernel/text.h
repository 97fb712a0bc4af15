/* The kernel's own code: where it is, and its symbols into the image store. */
#ifndef DAEMON_MACHINE_KERNEL_TEXT_H
#define DAEMON_MACHINE_KERNEL_TEXT_H

#include "daemon/common/notices.h"
#include "daemon/machine/images/live_image.h"
#include "libop/session/write/directory.h"

/* Its size is 0 if its addresses are hidden. */
struct op_kernel_text {
	struct op_live_image *image;
	uint64_t start;
	uint64_t size;
	bool vmlinux_matches;
};

/*
 * Reads all of kallsyms only if the store does not have this kernel yet. vmlinux may be NULL.
 * If the store cannot be written, the image is left as OP_KEEP_WANTED. "root" is "" except in
 * tests.
 */
struct op_kernel_text op_keep_kernel(const char *root, const struct op_session_dir *dir,
				     const char *vmlinux, struct op_notices *notices);

/* For a later try. */
int op_keep_kernel_symbols(const char *root, const struct op_session_dir *dir,
			   const struct op_image_id *id, struct op_error *err);

/* For when kernel samples are not wanted. A PMU's interrupt can still arrive a little late. */
struct op_kernel_text op_ignore_kernel(void);

#endif
