/* opfleet init and opfleet prune, which work on each of a cluster's servers in turn. */
#ifndef PP_PUSH_ADMIN_H
#define PP_PUSH_ADMIN_H

#include "libutil/text.h"

/* cluster may be NULL. */
int op_fleet_init(const struct op_words *urls, const char *cluster, struct op_error *err);
int op_fleet_prune(const struct op_words *urls, uint64_t keep_ns, struct op_error *err);

#endif
