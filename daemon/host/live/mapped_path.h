/* The kernel adds " (deleted)" to the path of a file that has gone. A file may also be so named. */
#ifndef DAEMON_HOST_LIVE_MAPPED_PATH_H
#define DAEMON_HOST_LIVE_MAPPED_PATH_H

#include <stdint.h>

/*
 * The path that a thread's mapping or program had, from what the kernel says of it. inode is 0 if
 * it is not known. The caller frees the result.
 */
char *op_mapped_path(const char *root, int32_t tid, const char *reported, uint64_t inode);

#endif
