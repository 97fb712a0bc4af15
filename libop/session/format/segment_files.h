/* The names of the files of a segment and of a stack table. */
#ifndef LIBOP_SESSION_FORMAT_SEGMENT_FILES_H
#define LIBOP_SESSION_FORMAT_SEGMENT_FILES_H

#include "libop/session/format/manifest.h"
#include "libutil/text.h"

/* These are in a segment's directory. */
#define OP_INDEX_FILE "index"
#define OP_LINKS_FILE "links"
#define OP_VERSION_1_STACKS_FILE "stacks"

static inline struct op_file_name op_sample_file_name(uint32_t image)
{
	struct op_file_name name;

	snprintf(name.text, sizeof(name.text), "%u.samples", image);
	return name;
}

/* A stack table is two files in the session's directory, with these prefixes to its number. */
#define OP_NODES_PREFIX "nodes."
#define OP_LEAVES_PREFIX "leaves."

static inline struct op_file_name op_stack_file_name(const char *prefix, uint32_t table)
{
	struct op_file_name name;

	snprintf(name.text, sizeof(name.text), "%s%08u", prefix, table);
	return name;
}

/* Returns false if the name is not that of a stack table's file. */
static inline bool op_stack_table_number(const char *name, uint32_t *number)
{
	const char *digits =
		op_after_prefix(name, OP_NODES_PREFIX) ?: op_after_prefix(name, OP_LEAVES_PREFIX);

	return digits && op_segment_number(digits, number);
}

#endif
