#include "daemon/source/perf/shortfall.h"

#include <inttypes.h>

#include "libutil/file.h"
#include "libutil/units.h"

enum { USUAL_RATE_LIMIT = 100000 };

uint64_t op_sample_rate_limit(void)
{
	int64_t limit =
		op_read_number("", "/proc/sys/kernel/perf_event_max_sample_rate", USUAL_RATE_LIMIT);

	return (uint64_t)OP_MAX(limit, 1);
}

void op_explain_multiplexing(const struct op_event *event, const struct op_shortfall *shortfall,
			     struct op_notices *notices)
{
	auto_free char *summary = op_event_summary(event);
	struct op_event_time time = shortfall->time;

	if (!op_was_multiplexed(time))
		return;
	if (time.running_ns)
		op_notify(notices, OP_NOTE,
			  "there are more events than counters: %s had one for %.0f%% of the time, "
			  "and its weights are scaled up",
			  summary, op_percent(time.running_ns, time.enabled_ns));
	else
		op_notify(notices, OP_REASON,
			  "%s never got a counter, so it has no samples; ask for fewer events, or "
			  "stop what else is using the PMU",
			  summary);
}

/* Keeps the first two digits. */
static uint64_t round_down(uint64_t number)
{
	uint64_t unit = 1;

	while (number / unit >= 100)
		unit *= 10;
	return number / unit * unit;
}

/* Samples a second, while the event was neither off its counter nor throttled. */
static double unthrottled_rate(const struct op_event *event, const struct op_shortfall *shortfall)
{
	uint64_t running_ns = shortfall->time.running_ns;

	if (!event->period)
		return (double)event->frequency;
	if (op_event_is_clock(event))
		return (double)OP_SECOND / (double)event->period;
	if (running_ns <= shortfall->throttled_ns)
		return (double)shortfall->rate_limit;
	return (double)shortfall->weight / (double)event->period * (double)OP_SECOND /
	       (double)(running_ns - shortfall->throttled_ns);
}

void op_explain_throttling(const struct op_event *event, const struct op_shortfall *shortfall,
			   struct op_notices *notices)
{
	/* The limit is applied to each tick, so a burst reaches it well before the mean does. */
	double rate = OP_MAX(unthrottled_rate(event, shortfall), 1);
	double safe_rate = OP_MIN(rate, (double)shortfall->rate_limit) / 2;
	auto_free char *remedy = NULL;

	if (!shortfall->throttled_ns)
		return;
	if (event->period && !op_event_is_clock(event)) {
		double count = (double)event->period * rate / safe_rate;

		remedy = op_format("a count of %" PRIu64,
				   round_down((uint64_t)OP_MIN(count, (double)INT64_MAX)));
	} else {
		remedy = op_format("no count and --frequency=%" PRIu64,
				   round_down((uint64_t)OP_MAX(safe_rate, 1)));
	}
	op_notify(notices, OP_WARNING,
		  "%s was throttled: the kernel allows %" PRIu64 " samples a second "
		  "(kernel.perf_event_max_sample_rate); %s would avoid it",
		  event->name, shortfall->rate_limit, remedy);
}
