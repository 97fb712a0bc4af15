/* Listens to uevents for modules being loaded and unloaded, of which perf has no records. */
#ifndef DAEMON_SOURCE_PERF_UEVENTS_H
#define DAEMON_SOURCE_PERF_UEVENTS_H

#include <stdbool.h>

/* A descriptor to poll; -1 if this kernel has no modules, or will not tell. */
int op_uevents_open(void);

/* Reads all that is waiting. */
bool op_uevents_mention_modules(int fd);

#endif
