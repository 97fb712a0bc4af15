/* An event as it is sampled and as a session describes it. */
#ifndef LIBOP_EVENT_EVENT_H
#define LIBOP_EVENT_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/vector.h"

enum { OP_MAX_EVENTS = 24, OP_DEFAULT_FREQUENCY = 997 };

struct op_event {
	char *name;
	char *description;
	uint32_t type; /* type and config as in perf_event_attr */
	uint64_t config;
	uint64_t unit_mask;
	uint64_t period; /* events for each sample, or 0 if... */
	uint64_t frequency; /* ...the kernel adjusts the period to give this many a second */
	bool kernel;
	bool user;

	/* If this stands in for an event that the machine lacks: what was asked for. */
	char *replaced_name;
	uint64_t replaced_count;
};

struct op_event_list {
	OP_VECTOR_FIELDS(struct op_event);
};

struct op_event op_event_copy(const struct op_event *event);
void op_event_deinit(struct op_event *event);
void op_event_list_deinit(struct op_event_list *events);

/* Orders events; 0 means that their samples may be added up. */
int op_event_compare(const struct op_event *a, const struct op_event *b);

/* Its unit is the nanosecond. */
bool op_event_is_clock(const struct op_event *event);
bool op_event_is_cycles(const struct op_event *event);

/* Event names match in any letter case, and with "-" for "_". */
bool op_event_names_match(const char *a, const char *b);

/* Turns a cycles event into cpu-clock, at a like rate but no more than 4 kHz. */
void op_event_replace_with_clock(struct op_event *event, uint64_t cpu_khz);

/* "cpu-clock at 997 Hz", "page-faults every 10". The caller frees it. */
char *op_event_summary(const struct op_event *event);

#endif
