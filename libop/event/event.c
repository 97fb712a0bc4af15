#include "libop/event/event.h"

#include <inttypes.h>
#include <strings.h>

#include "libutil/units.h"

#define SHORTEST_FALLBACK_PERIOD (OP_SECOND / 4000)
#define ASSUMED_CPU_KHZ 1000000

static char *copy_of(const char *text)
{
	return text ? op_strdup(text) : NULL;
}

struct op_event op_event_copy(const struct op_event *event)
{
	struct op_event copy = *event;

	copy.name = copy_of(event->name);
	copy.description = copy_of(event->description);
	copy.unit = copy_of(event->unit);
	copy.mask_name = copy_of(event->mask_name);
	copy.mask_description = copy_of(event->mask_description);
	copy.replaced_name = copy_of(event->replaced_name);
	copy.setup.label = copy_of(event->setup.label);
	copy.setup.listed_name = copy_of(event->setup.listed_name);
	copy.setup.misses_of = copy_of(event->setup.misses_of);
	copy.setup.unit = copy_of(event->setup.unit);
	copy.setup.probed_file = copy_of(event->setup.probed_file);
	copy.setup.probe_sites = (struct op_probe_sites){ 0 };
	op_each (site, &event->setup.probe_sites)
		op_vector_push(&copy.setup.probe_sites, *site);
	copy.setup.encodings = (struct op_encodings){ 0 };
	op_each (encoding, &event->setup.encodings)
		op_encodings_add(&copy.setup.encodings, encoding);
	return copy;
}

void op_event_deinit(struct op_event *event)
{
	free(event->name);
	free(event->description);
	free(event->unit);
	free(event->mask_name);
	free(event->mask_description);
	free(event->replaced_name);
	free(event->setup.label);
	free(event->setup.listed_name);
	free(event->setup.misses_of);
	free(event->setup.unit);
	free(event->setup.probed_file);
	op_vector_deinit(&event->setup.probe_sites);
	op_encodings_deinit(&event->setup.encodings);
	*event = (struct op_event){ 0 };
}

void op_event_list_deinit(struct op_event_list *events)
{
	op_each (event, events)
		op_event_deinit(event);
	op_vector_deinit(events);
}

void op_event_take_first_encoding(struct op_event *event)
{
	const struct op_encoding *first = &event->setup.encodings.items[0];

	event->type = first->type;
	event->config = first->config[0];
	event->config1 = first->config[1];
	event->config2 = first->config[2];
}

void op_event_describe_traced(struct op_event *event, const char *name, const char *description)
{
	event->name = op_strdup(name);
	event->description = op_strdup(description);
	event->type = PERF_TYPE_TRACEPOINT;
	op_encodings_add(&event->setup.encodings, &(struct op_encoding){ .type = event->type });
}

int op_event_compare(const struct op_event *a, const struct op_event *b)
{
	const int orders[] = {
		strcmp(a->name, b->name),
		OP_COMPARE(a->period, b->period),
		OP_COMPARE(a->frequency, b->frequency),
		OP_COMPARE(a->unit_mask, b->unit_mask),
		strcmp(a->mask_name ?: "", b->mask_name ?: ""),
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

void op_event_fill_attr(const struct op_event *event, const struct op_encoding *encoding,
			struct perf_event_attr *attr)
{
	bool tells_levels = encoding->scope != OP_UNCORE && !event->setup.counts_both_levels;

	attr->size = sizeof(*attr);
	attr->type = encoding->type;
	attr->config = encoding->config[0];
	attr->config1 = encoding->config[1];
	attr->config2 = encoding->config[2];
	attr->exclude_kernel = tells_levels && !event->kernel;
	attr->exclude_hv = attr->exclude_kernel;
	attr->exclude_user = tells_levels && !event->user;
	attr->exclude_guest = event->setup.excludes_guests;
}

bool op_event_is_clock(const struct op_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool op_event_is_cycles(const struct op_event *event)
{
	return event->meaning == OP_MEANS_CYCLES ||
	       (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES);
}

void op_event_replace_with_clock(struct op_event *event, uint64_t cpu_khz)
{
	struct op_encoding clock = { .type = PERF_TYPE_SOFTWARE,
				     .config = { PERF_COUNT_SW_CPU_CLOCK } };
	struct op_event cycles = *event;

	*event = (struct op_event){
		.name = op_strdup("cpu-clock"),
		.description = op_strdup("CPU time in nanoseconds"),
		.type = clock.type,
		.config = clock.config[0],
		.period = cycles.period,
		.frequency = cycles.frequency,
		.kernel = cycles.kernel,
		.user = cycles.user,
		.replaced_name = op_take(&cycles.name),
		.replaced_count = cycles.period,
		.setup.label = op_strdup("cpu-clock"),
		.setup.listed_name = op_strdup("cpu-clock"),
	};
	op_event_deinit(&cycles);
	op_encodings_add(&event->setup.encodings, &clock);
	if (event->period) {
		double ns = (double)event->period * 1e6 / (double)(cpu_khz ?: ASSUMED_CPU_KHZ);

		event->period = (uint64_t)OP_MIN(ns, (double)OP_DAY);
		event->period = OP_MAX(event->period, SHORTEST_FALLBACK_PERIOD);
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

/* A C++ name has "::", and has commas and colons between brackets. */
static size_t measure_function(const char *name)
{
	const char *at = name;

	for (int depth = 0; *at; at++) {
		const char *symbols = op_after_prefix(at, "operator");

		if (symbols)
			at = symbols + strspn(symbols, "<>=-,") - 1;
		else if (op_after_prefix(at, "::"))
			at++;
		else if (strchr("(<[{", *at))
			depth++;
		else if (strchr(")>]}", *at))
			depth--;
		else if (depth <= 0 && strchr(":,", *at))
			break;
	}
	return (size_t)(at - name);
}

size_t op_event_measure_probe(const char *spec)
{
	size_t length = strlen(OP_PROBE_PREFIX);

	if (strncasecmp(spec, OP_PROBE_PREFIX, length) != 0)
		return 0;
	length += strcspn(spec + length, ":,");
	return spec[length] == ':' ? length + 1 + measure_function(spec + length + 1) : length;
}

void op_event_split_list(struct op_words *specs, const char *list)
{
	auto_buffer struct op_buffer escaped = { 0 };
	const char *probe_end = list;
	bool in_terms = false;
	bool is_at_item = true;

	for (; *list; list++) {
		if (is_at_item)
			probe_end = list + op_event_measure_probe(list);

		bool in_probe = list < probe_end;
		bool is_enclosed = in_terms || in_probe;

		in_terms ^= *list == '/' && !in_probe;
		if (is_enclosed && *list == ',')
			op_buffer_append(&escaped, "\\", 1);
		op_buffer_append(&escaped, list, 1);
		is_at_item = *list == ',' ? !is_enclosed : is_at_item && *list == ' ';
	}
	op_words_add_list(specs, op_buffer_text(&escaped));
}
