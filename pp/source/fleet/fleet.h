/*
 * The profile source that reads a fleet's tables. The server selects the samples and adds them up.
 * The profile gets one recording, whose only run sums up the hosts.
 */
#ifndef PP_SOURCE_FLEET_FLEET_H
#define PP_SOURCE_FLEET_FLEET_H

#include "pp/source/source.h"

extern const struct op_profile_source op_fleet_source;

#endif
