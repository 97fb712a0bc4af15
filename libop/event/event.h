/* An event as it is sampled and as a session describes it. */
#ifndef LIBOP_EVENT_EVENT_H
#define LIBOP_EVENT_EVENT_H

#include <linux/perf_event.h>

#include "libop/event/description.h"
#include "libop/event/encoding.h"
#include "libutil/text.h"

enum { OP_MAX_EVENTS = 24, OP_DEFAULT_FREQUENCY = 997 };

/* A value of "precise" that asks for the highest precise_ip that the PMU supports. */
enum { OP_MOST_PRECISE = 4 };

/* What an event counts, independent of its name and code. These numbers are stored in sessions. */
enum op_event_meaning { OP_MEANS_OTHER, OP_MEANS_CYCLES, OP_MEANS_INSTRUCTIONS };

#define OP_PROBE_PREFIX "probe:"

/* The tracefs group of our probes. Each process that defines probes adds its own suffix. */
#define OP_PROBE_GROUP_PREFIX PACKAGE "_"

/* Offsets in a file. */
struct op_probe_sites {
	OP_VECTOR_FIELDS(uint64_t);
};

/* What is needed to open an event on this machine. It is not stored in sessions. */
struct op_event_setup {
	struct op_encodings encodings; /* one for each kind of core that has the event */
	bool misses_cores; /* some kind of core lacks it */
	bool may_count_nothing; /* the PMU accepts it, but does not list it as implemented */
	unsigned precise; /* as perf_event_attr's precise_ip */
	bool counts_both_levels; /* the PMU cannot tell kernel from user code */
	bool excludes_guests; /* as perf_event_attr's exclude_guest */

	/* ocount's label: the name, with the unit mask and flags only if the user gave them. */
	char *label;
	/* Its main name in the catalogue. NULL if unlisted, or changed by a mask or modifier. */
	char *listed_name;
	char *misses_of; /* the listed name of the event whose misses it counts, or NULL */

	/* The unit and scale from sysfs, for counts such as Joules. Otherwise NULL and 0. */
	char *unit;
	double scale;

	char *probed_file; /* NULL unless it is a probe */
	struct op_probe_sites probe_sites;
};

struct op_event {
	char *name;
	char *description;
	uint32_t type; /* these four are those of the first encoding */
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	char *unit; /* of its weights; if NULL, nanoseconds for a clock and otherwise events */
	uint64_t unit_mask;
	char *mask_name; /* these two may be NULL */
	char *mask_description;
	enum op_event_meaning meaning;
	uint64_t period; /* events per sample, or 0 in frequency mode */
	uint64_t frequency; /* samples per second; the kernel adjusts the period to match */
	bool kernel;
	bool user;

	/* The requested event and count, if this is the fallback for one that the machine lacks. */
	char *replaced_name;
	uint64_t replaced_count;

	struct op_event_setup setup;
};

struct op_event_list {
	OP_VECTOR_FIELDS(struct op_event);
};

struct op_event op_event_copy(const struct op_event *event);
void op_event_deinit(struct op_event *event);
void op_event_list_deinit(struct op_event_list *events);

/* Sets the type and the configs, which sessions store, from the event's first encoding. */
void op_event_take_first_encoding(struct op_event *event);

/*
 * Describes a tracepoint or a probe. Its id differs between boots, so only the encoding holds that.
 */
void op_event_describe_traced(struct op_event *event, const char *name, const char *description);

static inline bool op_event_is_traced(const struct op_event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT;
}

/* Whether the kernel counts it by itself, without a PMU. */
static inline bool op_event_needs_no_pmu(const struct op_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE || op_event_is_traced(event);
}

/* Orders events; 0 means that their samples may be added up. */
int op_event_compare(const struct op_event *a, const struct op_event *b);

/* Sets the fields of attr that say what to count: size, type, configs and exclude flags. */
void op_event_fill_attr(const struct op_event *event, const struct op_encoding *encoding,
			struct perf_event_attr *attr);

/* Whether the event is cpu-clock or task-clock, which count nanoseconds. */
bool op_event_is_clock(const struct op_event *event);
bool op_event_is_cycles(const struct op_event *event);

static inline bool op_event_measures_time(const struct op_event *event)
{
	return op_event_is_clock(event) || op_event_is_cycles(event);
}

/* Whether the event is OProfile's timer mode, which has neither a period nor a frequency. */
static inline bool op_event_is_timer(const struct op_event *event)
{
	return !event->period && !event->frequency;
}

/* Replaces a cycles event with cpu-clock, at a similar sampling rate but at most 4 kHz. */
void op_event_replace_with_clock(struct op_event *event, uint64_t cpu_khz);

/* "cpu-clock at 997 Hz", "page-faults every 10". The caller frees it. */
char *op_event_summary(const struct op_event *event);

/* Splits at commas, except for those inside PMU/TERMS/ or a probe's function. */
void op_event_split_list(struct op_words *specs, const char *list);

/* The length of probe:FILE:FUNCTION if the specification or list begins with that, or else 0. */
size_t op_event_measure_probe(const char *spec);

#endif
