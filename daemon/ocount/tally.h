/* Turns raw readings into rows: sums, scaling for multiplexing, and ratios. No system calls. */
#ifndef DAEMON_OCOUNT_TALLY_H
#define DAEMON_OCOUNT_TALLY_H

#include "libop/event/event.h"

/* The increase of one counter over a span of time. */
struct op_reading {
	bool exists; /* false on a CPU whose kind of core does not have this encoding */
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* The readings of one CPU or thread: one for each encoding of each event, in order. */
struct op_site_readings {
	int id;
	OP_VECTOR_FIELDS(struct op_reading);
};

struct op_readings {
	bool per_cpu; /* else the sites are threads */
	bool missed_all; /* the target was never counted, whatever the counters read */
	OP_VECTOR_FIELDS(struct op_site_readings);
};

void op_readings_deinit(struct op_readings *readings);

enum { OP_ALL_SITES = -1 };

struct op_count_row {
	const struct op_event *event;
	const struct op_encoding *encoding;
	char *label;
	int site; /* a CPU, a thread or OP_ALL_SITES */
	bool counted; /* if false, the count is unknown rather than 0 */
	bool scaled;
	uint64_t count;
	struct op_reading raw;
};

enum op_ratio_kind { OP_INSTRUCTIONS_PER_CYCLE, OP_MISS_RATE };

struct op_count_ratio {
	enum op_ratio_kind kind;
	size_t numerator; /* these two are indexes into rows */
	size_t denominator;
	double value;
};

struct op_tally {
	OP_VECTOR(struct op_count_row) rows;
	OP_VECTOR(struct op_count_ratio) ratios;
	bool per_cpu;
	bool separated;
	bool scaled; /* at least one row is scaled */
};

/* With "separated", each site gets rows of its own. The events must outlive the tally. */
void op_tally_init(struct op_tally *tally, const struct op_event_list *events,
		   const struct op_readings *readings, bool separated);
void op_tally_deinit(struct op_tally *tally);

/* Returns time_running as a percentage of time_enabled, for a row that was counted. */
double op_row_percent_counted(const struct op_count_row *row);

/* The count in the event's unit, such as Joules. */
double op_row_in_units(const struct op_count_row *row);

/* Whether the count holds kernel and user code both, whatever the event's flags say. */
bool op_count_ignores_levels(const struct op_event *event);

/*
 * Whether the event occurs only in the kernel while kernel code is excluded, so it counts nothing.
 */
bool op_count_is_blind(const struct op_event *event);

/* Whether some kind of core has no counter for the event. */
bool op_count_misses_cores(const struct op_event *event);

#endif
