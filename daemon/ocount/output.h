/* One block of ocount's output, in each of its formats. */
#ifndef DAEMON_OCOUNT_OUTPUT_H
#define DAEMON_OCOUNT_OUTPUT_H

#include "daemon/ocount/tally.h"
#include "daemon/ocount/target.h"
#include "libop/session/format/run.h"

struct op_count_block {
	const struct op_count_target *target;
	const struct op_tally *tally;
	const struct op_notice_list *notices;
	uint64_t ended_at; /* nanoseconds since the epoch */
	uint64_t elapsed_ns;
	uint64_t interval_ns; /* 0 if this is the only block */
};

/* Writes the block into out, which must be empty. */
typedef void op_count_format(struct op_buffer *out, const struct op_count_block *block);

op_count_format op_format_counts_as_table;
op_count_format op_format_counts_as_csv;
op_count_format op_format_counts_as_json;

#endif
