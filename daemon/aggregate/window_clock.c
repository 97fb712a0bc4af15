#include "daemon/aggregate/window_clock.h"

#include "libutil/units.h"

#define SMALLEST_JUMP (250 * OP_MILLISECOND)

static uint64_t wall_time(const struct op_window_clock *clock, uint64_t time)
{
	return clock->host->wall_time(clock->host, time);
}

/* Converting between the clocks is inexact, so a time within 1 ms of a boundary is put on it. */
static uint64_t snap_to_boundary(const struct op_window_clock *clock, uint64_t wall)
{
	uint64_t past = (wall + OP_MILLISECOND) % clock->length_ns;

	return past < 2 * OP_MILLISECOND ? wall + OP_MILLISECOND - past : wall;
}

void op_window_clock_extend(struct op_window_clock *clock, uint64_t now)
{
	uint64_t wall = wall_time(clock, now);
	uint64_t boundary =
		(snap_to_boundary(clock, wall) / clock->length_ns + 1) * clock->length_ns;

	clock->due_at = now + (boundary - wall);
}

void op_window_clock_open(struct op_window_clock *clock, struct op_window *window, uint64_t now)
{
	window->monotonic_start = now;
	window->start_ns = snap_to_boundary(clock, wall_time(clock, now));
	op_window_clock_extend(clock, now);
}

void op_window_clock_close(const struct op_window_clock *clock, struct op_window *window,
			   uint64_t now)
{
	uint64_t end = window->start_ns + (now - window->monotonic_start);

	window->end_ns = OP_MAX(window->start_ns, snap_to_boundary(clock, end));
}

bool op_window_clock_has_jumped(const struct op_window_clock *clock, const struct op_window *window,
				uint64_t now)
{
	uint64_t length = now - OP_MIN(now, window->monotonic_start);
	uint64_t expected = window->start_ns + length;
	uint64_t wall = wall_time(clock, window->monotonic_start + length);

	return OP_MAX(wall, expected) - OP_MIN(wall, expected) > SMALLEST_JUMP;
}
