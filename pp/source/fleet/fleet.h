/* A profile from a fleet's tables. The server selects and adds up. */
#ifndef PP_SOURCE_FLEET_FLEET_H
#define PP_SOURCE_FLEET_FLEET_H

#include "pp/model/profile.h"

/* Its samples come named, and without the idle ones. One made-up session describes the hosts. */
int op_fleet_load(struct op_profile *profile, const struct op_query *query, struct op_error *err);

#endif
