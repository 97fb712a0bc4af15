#include "daemon/common/clock.h"

#include <pthread.h>

#include "libutil/file.h"
#include "libutil/units.h"

/* A time namespace shifts our CLOCK_MONOTONIC, but not the one in the records. */
static uint64_t namespace_shift;

static void read_namespace_shift(void)
{
	auto_free char *offsets = op_read_setting("", "/proc/self/timens_offsets");
	const char *numbers = offsets ? op_after_prefix(offsets, "monotonic") : NULL;
	char *rest;

	if (!numbers)
		return;
	namespace_shift = (uint64_t)strtoll(numbers, &rest, 10) * OP_SECOND;
	namespace_shift += strtoull(rest, NULL, 10);
}

uint64_t op_record_clock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_shift);
	return op_clock_ns(CLOCK_MONOTONIC) - namespace_shift;
}

uint64_t op_record_wall_time(uint64_t time)
{
	uint64_t now = op_record_clock();

	return op_clock_ns(CLOCK_REALTIME) - now + time;
}
