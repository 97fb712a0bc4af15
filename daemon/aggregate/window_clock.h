/*
 * When windows begin and end. Their boundaries are whole multiples of their length in wall time,
 * while the times that these functions take are on the records' clock.
 */
#ifndef DAEMON_AGGREGATE_WINDOW_CLOCK_H
#define DAEMON_AGGREGATE_WINDOW_CLOCK_H

#include "daemon/host/host.h"
#include "libop/session/format/window.h"

struct op_window_clock {
	const struct op_host *host;
	uint64_t length_ns;
	uint64_t due_at; /* when the open window is to end */
};

/* Sets the window's start, and makes it due at the next boundary. */
void op_window_clock_open(struct op_window_clock *clock, struct op_window *window, uint64_t now);

/* Makes the open window due at the first boundary after now. */
void op_window_clock_extend(struct op_window_clock *clock, uint64_t now);

/* Sets the window's end. now must not be before its start. */
void op_window_clock_close(const struct op_window_clock *clock, struct op_window *window,
			   uint64_t now);

/* Whether the wall clock was set, or the machine was suspended, since the window began. */
bool op_window_clock_has_jumped(const struct op_window_clock *clock, const struct op_window *window,
				uint64_t now);

#endif
