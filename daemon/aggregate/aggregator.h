/*
 * Adds samples up in the open window, and hands each window on when its time is over.
 *
 * libop/session/format/window.h defines the window and its entries, stack nodes and ledger.
 */
#ifndef DAEMON_AGGREGATE_AGGREGATOR_H
#define DAEMON_AGGREGATE_AGGREGATOR_H

#include "daemon/aggregate/batch.h"
#include "daemon/common/notices.h"
#include "daemon/machine/machine.h"
#include "daemon/source/source.h"
#include "daemon/stacks/stack.h"

struct op_aggregator;

/* The pointers are borrowed. */
struct op_aggregator_options {
	struct op_source *source; /* which is asked for the events' times */
	struct op_machine *machine;
	struct op_batch_sink sink;
	struct op_notices *notices;
	size_t event_count;
	const struct op_event *wall_event; /* the run's only event if it is wall time, or NULL */
	uint64_t window_ns;
	bool may_lengthen_windows; /* if wall time is recorded for thousands of threads */
	unsigned separation;
};

/* What operf and opcontrol tell of a recording, without reading the session. */
struct op_totals {
	struct op_ledger ledger;
	uint64_t samples[OP_MAX_EVENTS];
	uint64_t weights[OP_MAX_EVENTS]; /* not scaled for multiplexing */
	uint64_t busy_weights[OP_MAX_EVENTS]; /* of all but the idle task's, stored or not */
	uint64_t new_tasks;
	uint64_t throttled_ns[OP_MAX_EVENTS];
	struct op_event_time times[OP_MAX_EVENTS]; /* of the closed windows */
};

struct op_aggregator *op_aggregator_create(const struct op_aggregator_options *options);
void op_aggregator_destroy(struct op_aggregator *aggregator);

/* Makes the open window, which must be empty, begin now. */
void op_aggregator_start(struct op_aggregator *aggregator, uint64_t now);

/* Every sample goes to one of these two, so that the ledger accounts for it. */
void op_aggregator_count(struct op_aggregator *aggregator, const struct op_placed_sample *sample,
			 const struct op_stack *stack);
void op_aggregator_count_filtered(struct op_aggregator *aggregator,
				  const struct op_placed_sample *sample);

/* Takes any other record. changed is what op_machine_apply returned for it. */
void op_aggregator_note(struct op_aggregator *aggregator, const struct op_record *record,
			struct op_task *changed);

/* Call when all records up to now have been handled. Closes the window if it is over. */
void op_aggregator_advance(struct op_aggregator *aggregator, uint64_t now);
uint64_t op_aggregator_window_end(const struct op_aggregator *aggregator);

/* A window of wall time ends with a census of the threads. This says when to begin one. */
bool op_aggregator_needs_census(struct op_aggregator *aggregator, uint64_t now);

/* Call once the last census before a pause has been handled. */
void op_aggregator_end_wall_time(struct op_aggregator *aggregator);

/* Closes the window early. */
void op_aggregator_flush(struct op_aggregator *aggregator, uint64_t now);

/* For the open window and all later ones. */
void op_aggregator_set_mark(struct op_aggregator *aggregator, const char *mark);

/* Since the start or the last clearing, including the open window. */
struct op_totals op_aggregator_totals(const struct op_aggregator *aggregator);
void op_aggregator_clear_totals(struct op_aggregator *aggregator);

#endif
