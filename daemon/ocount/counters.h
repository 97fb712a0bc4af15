/*
 * The open counters. A site is a CPU or a thread, and has a counter for each encoding of each
 * event. They are not in a perf event group, so the kernel can multiplex any number of them.
 */
#ifndef DAEMON_OCOUNT_COUNTERS_H
#define DAEMON_OCOUNT_COUNTERS_H

#include "daemon/ocount/tally.h"

struct op_site_counter {
	int fd; /* -1 if it is not open; the totals stay valid after it is closed */
	struct op_reading total;
	struct op_reading taken; /* the total at the last op_counter_set_take */
};

struct op_counter_site {
	int id;
	OP_VECTOR_FIELDS(struct op_site_counter);
};

enum op_counter_start { OP_START_AT_ONCE, OP_START_AT_EXEC, OP_START_WHEN_SWITCHED };

struct op_counter_set {
	const struct op_event_list *events;
	bool per_cpu; /* else the sites are threads */
	bool inherits; /* perf's inherit: new threads and child processes are counted too */
	enum op_counter_start start;
	OP_VECTOR(struct op_counter_site) sites;
};

/* Calls perf_event_open for one counter, with the set's options. Fails with -1 and errno. */
int op_counter_open(const struct op_counter_set *set, const struct op_event *event,
		    const struct op_encoding *encoding, int site_id);

/* Adds a site, which may be done at any time. err->code is ESRCH if the thread has ended. */
int op_counter_set_add(struct op_counter_set *set, int site_id, struct op_error *err);

/* Forgets the site and its counts. The last site takes its place. */
void op_counter_set_remove(struct op_counter_set *set, struct op_counter_site *site);
void op_counter_set_deinit(struct op_counter_set *set);

void op_counter_site_switch(const struct op_counter_site *site, bool on);

/* Brings the site's totals up to date. */
int op_counter_site_read(struct op_counter_site *site, struct op_error *err);

/* Returns time_enabled as of the last read: how long the CPU was counted, or the threads ran. */
uint64_t op_counter_site_enabled_ns(const struct op_counter_site *site);

/* Gives each counter's increase since the last call, with the sites sorted by id. */
int op_counter_set_take(struct op_counter_set *set, struct op_readings *readings,
			struct op_error *err);

#endif
