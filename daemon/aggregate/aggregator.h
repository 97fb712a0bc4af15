/* Takes records in time order, adds the samples up into windows, and hands those to a recorder. */
#ifndef DAEMON_AGGREGATE_AGGREGATOR_H
#define DAEMON_AGGREGATE_AGGREGATOR_H

#include "daemon/machine/kernel/text.h"
#include "daemon/store/recorder.h"

struct op_aggregator;

/* The pointers are borrowed, except for the kernel's image. */
struct op_aggregator_options {
	const char *root; /* "" except in tests */
	struct op_recorder *recorder;
	struct op_notices *notices;
	enum op_target_kind target;
	pid_t pid;
	uint64_t window_ns;
	unsigned separation;
	const struct op_words *image_filter; /* globs; NULL or empty for everything */
	struct op_kernel_text kernel;
	size_t longest_chain; /* of the kernel's; 0 if stacks are not recorded */
	uint64_t ring_span_ns; /* how long a sample ring takes to fill */
	bool may_duplicate; /* a thread may have two copies of an event */
	const struct op_event_list *events;

	/* May be NULL. Gives an event's times since it was opened. */
	struct op_event_time (*measure)(void *context, size_t event);

	/* NULL except in tests: op_record_wall_time. */
	uint64_t (*wall_time)(void *context, uint64_t time);
	void *context;
};

struct op_totals {
	struct op_ledger ledger;
	uint64_t samples[OP_MAX_EVENTS];
	uint64_t weights[OP_MAX_EVENTS]; /* not scaled for multiplexing */
	uint64_t busy_weights[OP_MAX_EVENTS]; /* of all but the idle task's, stored or not */
	uint64_t new_tasks;
	uint64_t throttled_ns[OP_MAX_EVENTS];
	struct op_event_time times[OP_MAX_EVENTS]; /* of the closed windows */
};

struct op_aggregator *op_aggregator_create(const struct op_aggregator_options *options,
					   struct op_error *err);
void op_aggregator_destroy(struct op_aggregator *aggregator);

/* Learns the target's processes and opens a window. Task records must be flowing already. */
void op_aggregator_start(struct op_aggregator *aggregator, uint64_t now);

/* Closes the window and forgets the processes, whose files it would otherwise hold on to. */
void op_aggregator_stop(struct op_aggregator *aggregator, uint64_t now);

/* An op_record_handler, whose context is the aggregator. */
void op_aggregator_handle(void *context, const struct op_record *record);

/* All records up to now have been handled: closes the window if it is over, and tidies up. */
void op_aggregator_advance(struct op_aggregator *aggregator, uint64_t now);
uint64_t op_aggregator_window_end(const struct op_aggregator *aggregator);

/* Closes the window early. */
void op_aggregator_flush(struct op_aggregator *aggregator, uint64_t now);

/* Since the start or the last clearing, with the open window. */
struct op_totals op_aggregator_totals(const struct op_aggregator *aggregator);
void op_aggregator_clear_totals(struct op_aggregator *aggregator);

#endif
