#include "libop/event/event.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>

#include "libutil/units.h"

#define FASTEST_STAND_IN_PERIOD (OP_SECOND / 4000)
#define ASSUMED_CPU_KHZ 1000000

struct op_event op_event_copy(const struct op_event *event)
{
	struct op_event copy = *event;

	copy.name = op_strdup(event->name);
	copy.description = op_strdup(event->description);
	copy.replaced_name = event->replaced_name ? op_strdup(event->replaced_name) : NULL;
	return copy;
}

void op_event_deinit(struct op_event *event)
{
	free(event->name);
	free(event->description);
	free(event->replaced_name);
	*event = (struct op_event){ 0 };
}

void op_event_list_deinit(struct op_event_list *events)
{
	op_each (event, events)
		op_event_deinit(event);
	op_vector_deinit(events);
}

int op_event_compare(const struct op_event *a, const struct op_event *b)
{
	const int orders[] = {
		strcmp(a->name, b->name),
		OP_COMPARE(a->period, b->period),
		OP_COMPARE(a->frequency, b->frequency),
		OP_COMPARE(a->unit_mask, b->unit_mask),
		OP_COMPARE(a->type, b->type),
		OP_COMPARE(a->config, b->config),
		OP_COMPARE(a->kernel, b->kernel),
		OP_COMPARE(a->user, b->user),
		OP_COMPARE(a->replaced_count, b->replaced_count),
	};

	for (size_t i = 0; i < OP_COUNT_OF(orders); i++) {
		if (orders[i])
			return orders[i];
	}
	return 0;
}

bool op_event_is_clock(const struct op_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool op_event_is_cycles(const struct op_event *event)
{
	return event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES;
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool op_event_names_match(const char *a, const char *b)
{
	for (; fold(*a) == fold(*b); a++, b++) {
		if (!*a)
			return true;
	}
	return false;
}

void op_event_replace_with_clock(struct op_event *event, uint64_t cpu_khz)
{
	free(event->replaced_name);
	event->replaced_name = event->name;
	event->replaced_count = event->period;
	event->name = op_strdup("cpu-clock");
	op_replace_string(&event->description, "CPU time in nanoseconds");
	event->type = PERF_TYPE_SOFTWARE;
	event->config = PERF_COUNT_SW_CPU_CLOCK;
	if (event->period) {
		double ns = (double)event->period * 1e6 / (double)(cpu_khz ?: ASSUMED_CPU_KHZ);

		event->period = (uint64_t)OP_MIN(ns, (double)OP_DAY);
		event->period = OP_MAX(event->period, FASTEST_STAND_IN_PERIOD);
	}
}

char *op_event_summary(const struct op_event *event)
{
	uint64_t frequency = event->frequency;

	if (event->period && event->period <= OP_SECOND && op_event_is_clock(event))
		frequency = (OP_SECOND + event->period / 2) / event->period;
	if (frequency)
		return op_format("%s at %" PRIu64 " Hz", event->name, frequency);
	return op_format("%s every %" PRIu64, event->name, event->period);
}
