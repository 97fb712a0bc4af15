/* Decides which samples are stored. The others count as filtered in the ledger. */
#ifndef DAEMON_AGGREGATE_FILTER_H
#define DAEMON_AGGREGATE_FILTER_H

#include "daemon/machine/machine.h"

struct op_filter {
	const struct op_event_list *events;
	const struct op_words *image_globs; /* NULL or empty for all images */
	bool may_duplicate; /* as in struct op_source */
};

bool op_filter_passes(const struct op_filter *filter, const struct op_placed_sample *sample);

#endif
