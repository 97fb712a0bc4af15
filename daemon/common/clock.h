/* The clock by which the kernel stamps its records: CLOCK_MONOTONIC, outside any time namespace. */
#ifndef DAEMON_COMMON_CLOCK_H
#define DAEMON_COMMON_CLOCK_H

#include <stdint.h>

/* A time that never comes. */
#define OP_NO_DEADLINE UINT64_MAX

uint64_t op_record_clock(void);

/* A time on that clock as nanoseconds since the epoch. */
uint64_t op_record_wall_time(uint64_t time);

#endif
