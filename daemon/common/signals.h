/* Receives signals through a signalfd, so that they are handled between two reads of the rings. */
#ifndef DAEMON_COMMON_SIGNALS_H
#define DAEMON_COMMON_SIGNALS_H

#include <sys/signalfd.h>

#include "libutil/error.h"

/*
 * Blocks the signals in the list, which ends with 0, and all others that would end the process, and
 * returns a descriptor that delivers them. A fault of our own still ends it. Also makes a closed
 * pipe or a file size limit an error.
 */
int op_signals_open(const int *signals, struct op_error *err);

/* Returns the signal's number, or 0 if none is waiting. */
int op_signals_next(int fd, struct signalfd_siginfo *info);

#endif
