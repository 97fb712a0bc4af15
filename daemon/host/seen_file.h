/* A file as it was when it was mapped, which is all that identifies it until it is opened. */
#ifndef DAEMON_HOST_SEEN_FILE_H
#define DAEMON_HOST_SEEN_FILE_H

#include "daemon/common/mapping.h"

struct op_seen_file {
	struct op_mapping_record mapping;
	uint64_t seen_at; /* since the epoch */
};

/* Whether fd, which is the right inode or has the right path, still holds what was mapped. */
bool op_seen_file_is_unchanged(const struct op_seen_file *file, int fd);

/* A runtime announces its jitdump by mapping a file with such a name. */
bool op_is_jitdump_path(const char *path);

#endif
