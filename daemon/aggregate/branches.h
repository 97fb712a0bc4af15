/* Adds up a sample's branch records as links of the open window. */
#ifndef DAEMON_AGGREGATE_BRANCHES_H
#define DAEMON_AGGREGATE_BRANCHES_H

#include "daemon/aggregate/entry_keys.h"

/* key is that of the sample's entry. False if the window is too full to take them. */
bool op_add_branches(struct op_key_maker *maker, const struct op_placed_sample *sample,
		     const struct op_entry_key *key);

#endif
