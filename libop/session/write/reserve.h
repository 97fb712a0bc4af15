/*
 * Disk space that a writer sets aside, so that it can still say what was lost once the disk is
 * full: an empty segment and two drafts of the manifest, with their blocks allocated in advance.
 * Failures are -1 and errno.
 */
#ifndef LIBOP_SESSION_WRITE_RESERVE_H
#define LIBOP_SESSION_WRITE_RESERVE_H

#include <stdint.h>

#include "libutil/buffer.h"
#include "libutil/private_file.h"

#define OP_RESERVE_DIR ".reserve"

/* What the index of the reserved segment can take, beyond the description of its run. */
enum { OP_RESERVED_FOR_WINDOWS = 24 * 1024 };

/* Makes what is missing of it. A file system that cannot allocate in advance gets empty files. */
int op_reserve_fill(int session_fd, uint64_t manifest_size, const struct op_ownership *ownership);
void op_reserve_remove(int session_fd);

/* Gives the reserved segment this name in the session, and opens its directory. */
int op_reserve_take_segment(int session_fd, const char *name);

/* Uses up one draft to replace the manifest. */
int op_reserve_write_manifest(int session_fd, const struct op_buffer *content,
			      const struct op_ownership *ownership);

#endif
