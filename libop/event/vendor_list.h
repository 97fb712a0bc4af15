/* Reads the cores' events from the vendors' JSON files. Uncore events and metrics are left out. */
#ifndef LIBOP_EVENT_VENDOR_LIST_H
#define LIBOP_EVENT_VENDOR_LIST_H

#include "libop/event/description.h"
#include "libop/event/vendor_files.h"

/* pmu is the sysfs name of the core's PMU. The events' strings go into the pool. */
int op_read_vendor_lists(const struct op_vendor_files *files, const char *pmu,
			 struct op_string_pool *strings, struct op_descriptions *events,
			 struct op_error *err);

#endif
