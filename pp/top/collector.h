/* The recording that optop makes if no daemon runs: an operf, in a directory of its own. */
#ifndef PP_TOP_COLLECTOR_H
#define PP_TOP_COLLECTOR_H

#include <sys/types.h>

#include "libutil/text.h"

/* All zeros is one that was never started. */
struct op_top_collector {
	char *directory;
	char *log_path;
	pid_t pid; /* 0 once it has ended */
};

/* Returns once it is sampling. If it cannot, its own messages are on stderr. */
int op_top_collector_start(struct op_top_collector *collector, const struct op_words *options,
			   struct op_error *err);

/* Checks whether operf has exited, as it does when its target processes end. */
void op_top_collector_check(struct op_top_collector *collector);

void op_top_collector_messages(const struct op_top_collector *collector, struct op_words *lines);

/* Ends it, and removes the recording. */
void op_top_collector_stop(struct op_top_collector *collector);

#endif
