/*
 * The reserve is disk space that a writer sets aside, so that it can still record its losses once
 * the disk is full. It holds an empty segment and two empty drafts of the manifest, whose blocks
 * are allocated with fallocate. On failure, these functions return -1 and set errno.
 */
#ifndef LIBOP_SESSION_WRITE_RESERVE_H
#define LIBOP_SESSION_WRITE_RESERVE_H

#include <stdint.h>

#include "libutil/buffer.h"
#include "libutil/private_file.h"

#define OP_RESERVE_DIR ".reserve"

/* How many bytes of WINDOW blocks fit in the index of the reserved segment. */
enum { OP_RESERVED_FOR_WINDOWS = 24 * 1024 };

/* Creates the missing parts of the reserve. Without fallocate, they are merely empty files. */
int op_reserve_fill(int session_fd, uint64_t manifest_size, const struct op_ownership *ownership);
void op_reserve_remove(int session_fd);

/* Gives the reserved segment this name in the session, and opens its directory. */
int op_reserve_take_segment(int session_fd, const char *name);

/* Uses up one draft to replace the manifest. */
int op_reserve_write_manifest(int session_fd, const struct op_buffer *content,
			      const struct op_ownership *ownership);

#endif
