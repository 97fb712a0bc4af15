/* Java on HotSpot, for x86-64. */
#ifndef DAEMON_VM_HOTSPOT_HOTSPOT_H
#define DAEMON_VM_HOTSPOT_HOTSPOT_H

#include "daemon/script/language.h"

extern const struct op_language op_java;

#endif
