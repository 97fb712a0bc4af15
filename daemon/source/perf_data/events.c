#include "daemon/source/perf_data/events.h"

#include <inttypes.h>

/* On a hybrid CPU, the upper half of a generic event's config says which kind of core it is for. */
#define GENERIC_CONFIG(attr) ((attr)->config & UINT32_MAX)

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults",
};

static const char *const tracers[] = { "intel_pt", "intel_bts", "cs_etm", "arm_spe" };

static bool is_tracer(const char *name)
{
	for (size_t i = 0; name && i < OP_COUNT_OF(tracers); i++) {
		if (op_after_prefix(name, tracers[i]))
			return true;
	}
	return false;
}

static char *name_by_number(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE && GENERIC_CONFIG(attr) < OP_COUNT_OF(hardware_names))
		return op_strdup(hardware_names[GENERIC_CONFIG(attr)]);
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < OP_COUNT_OF(software_names))
		return op_strdup(software_names[attr->config]);
	if (attr->type == PERF_TYPE_RAW)
		return op_format("r%" PRIx64, (uint64_t)attr->config);
	return op_format("type%u-config%" PRIx64, attr->type, (uint64_t)attr->config);
}

/* Turns "cycles:ppp" into "cycles", and "cpu_core/cycles:u/" into "cpu_core/cycles/". */
static char *without_modifiers(const struct perf_event_attr *attr, const char *name)
{
	const char *colon = strrchr(name, ':');
	const char *rest = colon ? colon + 1 + strspn(colon + 1, "ukhIGHpPSDWebRX") : "?";
	bool is_of_tracepoint = attr->type == PERF_TYPE_TRACEPOINT && colon == strchr(name, ':');

	if ((*rest && strcmp(rest, "/") != 0) || is_of_tracepoint || colon == name)
		return op_strdup(name);
	return op_format("%.*s%s", (int)(colon - name), name, rest);
}

static enum op_event_meaning meaning_of(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE)
		return OP_MEANS_OTHER;
	if (GENERIC_CONFIG(attr) == PERF_COUNT_HW_CPU_CYCLES)
		return OP_MEANS_CYCLES;
	return GENERIC_CONFIG(attr) == PERF_COUNT_HW_INSTRUCTIONS ? OP_MEANS_INSTRUCTIONS :
								    OP_MEANS_OTHER;
}

/* The members of a group have no period or frequency if its leader samples for them. */
static struct op_event event_of(const struct op_perf_attribute *attribute)
{
	const struct perf_event_attr *attr = &attribute->attr;

	return (struct op_event){
		.name = attribute->name ? without_modifiers(attr, attribute->name) :
					  name_by_number(attr),
		.description = op_strdup("recorded by perf"),
		.type = attr->type,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.meaning = meaning_of(attr),
		.period = attr->freq ? 0 : attr->sample_period,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.kernel = !attr->exclude_kernel,
		.user = !attr->exclude_user,
	};
}

/* perf opens these only for side-band records, such as mappings. */
static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_DUMMY || attr->config == PERF_COUNT_SW_BPF_OUTPUT);
}

int op_perf_list_events(struct op_perf_description *description, struct op_event_list *events,
			struct op_notices *notices, struct op_error *err)
{
	op_each (attribute, &description->attributes) {
		if (is_dummy(&attribute->attr))
			continue;
		if (is_tracer(attribute->name)) {
			op_notify(notices, OP_WARNING,
				  "the hardware trace of %s is left out; \"perf inject --itrace\" "
				  "turns it into samples",
				  attribute->name);
			continue;
		}
		if (events->count == OP_MAX_EVENTS)
			return op_fail(err, "it has more than %d events, which is the limit",
				       OP_MAX_EVENTS);

		struct op_event event = event_of(attribute);

		/*
		 * A member of a group has no period or frequency of its own, and reports would take
		 * it for OProfile's timer mode. So it gets the frequency of the event before it.
		 */
		if (op_event_is_timer(&event))
			event.frequency =
				events->count ? events->items[events->count - 1].frequency ?: 1 : 1;
		attribute->event = (int)events->count;
		op_vector_push(events, event);
	}
	return events->count ? 0 : op_fail(err, "it has no event that takes samples");
}
