/* An executable mapping, as a record or a list of a process's mappings describes it. */
#ifndef DAEMON_COMMON_MAPPING_H
#define DAEMON_COMMON_MAPPING_H

#include "libop/image/image.h"

/* The kernel appends this to the path of a file that has been unlinked. */
#define OP_DELETED " (deleted)"

struct op_mapping_record {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	const char *path;

	/* The kernel identifies the file by its build-id or by its inode, never by both. */
	struct op_image_id build_id;
	uint64_t device;
	uint64_t inode;
	uint64_t generation; /* of the inode; 0 if unknown */
};

#endif
