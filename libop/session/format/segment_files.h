/* The names of the files in a segment's directory. */
#ifndef LIBOP_SESSION_FORMAT_SEGMENT_FILES_H
#define LIBOP_SESSION_FORMAT_SEGMENT_FILES_H

#include "libop/session/format/manifest.h"

#define OP_INDEX_FILE "index"
#define OP_STACKS_FILE "stacks"

static inline struct op_file_name op_sample_file_name(uint32_t image)
{
	struct op_file_name name;

	snprintf(name.text, sizeof(name.text), "%u.samples", image);
	return name;
}

#endif
