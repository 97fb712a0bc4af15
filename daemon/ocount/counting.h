/* One run of ocount, from setting up to its exit status. */
#ifndef DAEMON_OCOUNT_COUNTING_H
#define DAEMON_OCOUNT_COUNTING_H

#include "daemon/ocount/output.h"
#include "daemon/trigger/options.h"

struct op_counting_request {
	struct op_count_target target; /* after op_count_target_resolve */
	struct op_words events;
	bool separated; /* a row for each CPU or thread, depending on the target */
	op_count_format *format;
	char *output_path; /* or NULL */
	struct op_triggers triggers;
	uint64_t delay_ns;
	uint64_t duration_ns; /* these three may be 0 */
	uint64_t interval_ns;
	uint64_t interval_limit;
};

/* Returns ocount's exit status. Messages have been printed. */
int op_count(const struct op_counting_request *request);

#endif
