/*
 * Many kernels since 5.12 build one header for all who listen to a mapping, and leave
 * PERF_RECORD_MISC_MMAP_BUILD_ID set in it once an event has asked for build-ids. The listeners
 * after that one then take a device number for the length of a build-id, and perf crashes.
 */
#ifndef DAEMON_SOURCE_PERF_BUILD_ID_LEAK_H
#define DAEMON_SOURCE_PERF_BUILD_ID_LEAK_H

#include <stdbool.h>

/* True only if a trial shows that asking for build-ids leaves the records of others alone. */
bool op_build_ids_are_harmless(void);

#endif
