#include "pp/ophelp/answers.h"

#include <inttypes.h>

#include "libop/event/probe.h"
#include "libop/event/tracepoint.h"
#include "libutil/escape.h"
#include "libutil/log.h"

enum { MAX_COUNTERS = 32, NOBODY = -1, DEFAULT_COUNT = 100000 };

struct allocation {
	uint32_t allowed[OP_MAX_EVENTS];
	int holders[MAX_COUNTERS];
	uint32_t tried;
};

static const struct op_event_description *listed_as(const struct op_catalogue *catalogue,
						    const struct op_event *event)
{
	auto_free char *name = op_strndup(event->name, strcspn(event->name, ":"));

	return op_catalogue_find(catalogue, name);
}

/* Gives the event a free counter, or else one whose event can move to another counter. */
static bool place(struct allocation *allocation, int event)
{
	for (int moves = 0; moves <= 1; moves++) {
		for (int counter = 0; counter < MAX_COUNTERS; counter++) {
			uint32_t bit = UINT32_C(1) << counter;
			int holder = allocation->holders[counter];

			if (!(allocation->allowed[event] & ~allocation->tried & bit) ||
			    (holder != NOBODY) != moves)
				continue;
			allocation->tried |= bit;
			if (holder == NOBODY || place(allocation, holder)) {
				allocation->holders[counter] = event;
				return true;
			}
		}
	}
	return false;
}

void op_print_counters(const struct op_catalogue *catalogue, const struct op_event_list *events)
{
	unsigned counters = OP_MIN(op_catalogue_counters(catalogue), (unsigned)MAX_COUNTERS);
	struct allocation allocation;
	bool are_shared = false;

	for (size_t counter = 0; counter < MAX_COUNTERS; counter++)
		allocation.holders[counter] = NOBODY;
	for (size_t i = 0; i < events->count; i++) {
		const struct op_event_description *listed = listed_as(catalogue, &events->items[i]);

		allocation.allowed[i] = listed && listed->counters ?
						listed->counters :
						(uint32_t)((UINT64_C(1) << counters) - 1);
		allocation.tried = 0;
		if (!place(&allocation, (int)i) && !op_event_needs_no_pmu(&events->items[i]))
			are_shared = true;
	}
	for (size_t i = 0; i < events->count; i++) {
		int chosen = __builtin_ctz(allocation.allowed[i]);

		for (int counter = 0; counter < MAX_COUNTERS; counter++) {
			if (allocation.holders[counter] == (int)i)
				chosen = counter;
		}
		printf("%d ", chosen);
	}
	printf("\n");
	if (are_shared)
		op_log("there are more events than counters, so they will take turns");
}

/* name is probe:FILE. With a colon and the beginning of a function, the list is narrowed. */
static int print_probes(const char *name, struct op_error *err)
{
	const char *rest = name + strlen(OP_PROBE_PREFIX);
	auto_free char *file = op_strndup(rest, strcspn(rest, ":"));
	auto_words struct op_words probes = { 0 };
	size_t printed = 0;

	if (!*file)
		return op_fail(err, "name a program or a library, as in " OP_PROBE_PREFIX "libc");
	if (op_probes_list(file, &probes, err) < 0)
		return -1;
	op_each (probe, &probes) {
		if (!op_after_prefix(*probe + strlen(OP_PROBE_PREFIX), rest))
			continue;
		op_print_escaped(stdout, *probe);
		printf("\n");
		printed++;
	}
	return printed ? 0 : op_fail(err, "%s has no such function with a symbol", file);
}

static int print_tracepoint_id(const char *root, const char *name, struct op_error *err)
{
	op_auto(op_event_deinit) struct op_event event = { 0 };

	if (op_tracepoint_resolve(root, name, &event, err) < 0)
		return op_fail_within(err, "%s", name);
	printf("%" PRIu64 "\n", event.setup.encodings.items[0].config[0]);
	return 0;
}

int op_print_code(struct op_catalogue *catalogue, const char *name, struct op_error *err)
{
	if (op_event_measure_probe(name))
		return print_probes(name, err);
	if (catalogue->root && *name && op_tracepoint_measure(name) == strlen(name))
		return print_tracepoint_id(catalogue->root, name, err);
	op_catalogue_complete(catalogue);

	const struct op_event_description *event = op_catalogue_find(catalogue, name);

	if (!event)
		return op_catalogue_refuse_name(catalogue, name, err);
	printf("%" PRIu64 "\n", event->code);
	return 0;
}

void op_print_default_event(const struct op_catalogue *catalogue)
{
	const struct op_cpu_type *type = &catalogue->kinds.items[0].type;
	bool is_known = op_catalogue_find(catalogue, type->default_event);

	op_print_escaped(stdout, is_known ? type->default_event : "cycles");
	printf(":%d:%" PRIu64 ":1:1\n", DEFAULT_COUNT, is_known ? type->default_mask : 0);
}

/* The mask is printed by name if it was chosen by name, by the user or as the default. */
void op_print_unit_mask(const struct op_catalogue *catalogue, const struct op_event *event)
{
	const struct op_event_description *listed = listed_as(catalogue, event);
	auto_free char *number = op_format("%" PRIu64, event->unit_mask);
	bool by_name =
		event->mask_name &&
		(strstr(event->setup.label + strcspn(event->setup.label, ":"), event->mask_name) ||
		 (listed && listed->masks.default_name));

	op_print_escaped(stdout, by_name ? event->mask_name : number);
	printf("\n");
}

void op_print_extra_mask(const struct op_catalogue *catalogue, const struct op_event *event)
{
	/*
	 * These are bit positions in an x86 event-select register. OProfile's answer has the enable
	 * bit set.
	 */
	enum { MASK = 8, EDGE = 18, ANY_THREAD = 21, ENABLE = 22, INVERT = 23, THRESHOLD = 24 };
	const struct op_event_description *listed = listed_as(catalogue, event);
	const struct op_unit_mask *mask =
		listed && event->mask_name ? op_mask_find(&listed->masks, event->mask_name) : NULL;
	struct op_mask_flags flags = mask ? mask->flags : (struct op_mask_flags){ 0 };
	uint64_t bits = (uint64_t)flags.edge << EDGE | (uint64_t)flags.any_thread << ANY_THREAD |
			(uint64_t)flags.invert << INVERT | (uint64_t)flags.threshold << THRESHOLD;

	printf("%" PRIu64 "\n", bits || flags.precise ?
					bits | UINT64_C(1) << ENABLE | event->unit_mask << MASK :
					event->unit_mask);
}

static void print_probe_sites(const struct op_event *event)
{
	op_each (site, &event->setup.probe_sites) {
		op_print_escaped(stdout, event->setup.label);
		fputs(" file=", stdout);
		op_print_escaped(stdout, event->setup.probed_file);
		printf(" offset=0x%" PRIx64 "\n", *site);
	}
}

void op_print_encodings(const struct op_event *event)
{
	if (event->setup.probed_file) {
		print_probe_sites(event);
		return;
	}
	op_each (encoding, &event->setup.encodings) {
		auto_free char *cpus = op_cpu_list_show(&encoding->cpus);
		struct perf_event_attr attr = { 0 };

		op_event_fill_attr(event, encoding, &attr);
		op_print_escaped(stdout, event->setup.label);
		printf(" type=%u config=0x%" PRIx64 " config1=0x%" PRIx64 " config2=0x%" PRIx64
		       " exclude_user=%u exclude_kernel=%u precise_ip=%u",
		       attr.type, encoding->config[0], encoding->config[1], encoding->config[2],
		       (unsigned)attr.exclude_user, (unsigned)attr.exclude_kernel,
		       OP_MIN(event->setup.precise, OP_MOST_PRECISE - 1U));
		if (encoding->scope != OP_ALL_CORES)
			printf(" pmu=%s cpus=%s", encoding->pmu, cpus);
		printf("\n");
	}
}
