/* What writer.c and retire.c share. */
#ifndef LIBOP_SESSION_WRITE_WRITER_PRIVATE_H
#define LIBOP_SESSION_WRITE_WRITER_PRIVATE_H

#include "libop/session/write/segment_writer.h"

/* A period in which windows cannot be written. The times are those of the windows. */
struct op_outage {
	uint64_t start_ns; /* 0 if there is none */
	uint64_t end_ns;
	uint64_t told_until_ns; /* the session records the losses up to this time */
	unsigned room; /* how many more windows fit in the reserved segment, if that is open */
};

struct op_session_writer {
	int fd;
	struct op_ownership ownership;
	struct op_manifest manifest;
	struct op_segment_writer *segment;
	struct op_segment_info progress; /* of the open segment, which is the manifest's last */
	struct op_stack_table stacks;
	uint64_t stacks_start_ns; /* the start of the first segment that uses them */
	struct op_ledger unwritten; /* what the next window that is written must account for */
	struct op_outage outage;
	bool wants_reserve;
	bool has_reserve;
	uint64_t longest_span;
	uint64_t largest_space;
};

void op_remove_segment(const struct op_session_writer *writer, const char *name);
void op_remove_unlisted_segment(const struct op_session_writer *writer,
				const struct op_segment_info *info);
void op_remove_litter(const struct op_session_writer *writer);

#endif
