/*
 * The kernel appends " (deleted)" to the path of an unlinked file, but a real name may end so too.
 */
#ifndef DAEMON_HOST_LIVE_MAPPED_PATH_H
#define DAEMON_HOST_LIVE_MAPPED_PATH_H

#include <stdint.h>

/*
 * Returns the original path of a mapping or program, given the path that the kernel reported. inode
 * is 0 if it is not known. The caller frees the result.
 */
char *op_mapped_path(const char *root, int32_t tid, const char *reported, uint64_t inode);

#endif
