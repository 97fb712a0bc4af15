/*
 * Passes each record from a source through the machine, the filter and the stack walker to the
 * aggregator. It works with any source and any host, and runs on the draining (main) thread.
 *
 * A record may need a lookup that is not done yet, such as the loading of an unwind table. It then
 * waits in a backlog, with all later records behind it, and the source goes on being read.
 */
#ifndef DAEMON_COLLECT_PIPELINE_H
#define DAEMON_COLLECT_PIPELINE_H

#include "daemon/aggregate/aggregator.h"

struct op_pipeline;

/* The pointers are borrowed, except for the kernel's image. */
struct op_pipeline_options {
	struct op_source *source;
	const struct op_host *host;
	struct op_image_sink images;
	struct op_batch_sink batches;
	struct op_notices *notices;

	enum op_target_kind target;
	uint64_t children_from; /* see struct op_rescan_scope */
	struct op_kernel_text kernel;
	const struct op_event_list *events;
	const struct op_words *image_globs; /* NULL or empty for all images */
	uint64_t window_ns;
	bool may_lengthen_windows;
	unsigned separation;
	bool finds_runtimes; /* reads_scripts and expects_script need this */
	bool reads_scripts;
	bool expects_script; /* the target is about to start one */
	unsigned helpers; /* further threads that may unwind stacks; see lookahead.h */
};

struct op_pipeline *op_pipeline_create(const struct op_pipeline_options *options,
				       struct op_error *err);
void op_pipeline_destroy(struct op_pipeline *pipeline);

/* For its totals, and to close a window early after op_pipeline_drain. */
struct op_aggregator *op_pipeline_aggregator(const struct op_pipeline *pipeline);

/* Learns the target's processes, as op_machine_start does, and opens a window. */
void op_pipeline_start(struct op_pipeline *pipeline, const struct op_pids *pids, uint64_t now);

/* Adds the target's living processes, as of the records that have been handled. */
void op_pipeline_list_processes(const struct op_pipeline *pipeline, struct op_pids *pids);

/* Handles what the source has ready, as far as it can without waiting, and closes due windows. */
void op_pipeline_step(struct op_pipeline *pipeline);

/* Step again when this descriptor is readable, or at this time on the host's clock. */
int op_pipeline_fd(const struct op_pipeline *pipeline);
uint64_t op_pipeline_deadline(const struct op_pipeline *pipeline);

/* Whether records are waiting, and so are not in the totals yet. */
bool op_pipeline_has_backlog(const struct op_pipeline *pipeline);

/* Handles all that the source has ready, waiting if need be. Returns the time it has reached. */
uint64_t op_pipeline_drain(struct op_pipeline *pipeline);

/* For a source of wall time: takes a whole census, which closes the window. */
void op_pipeline_take_census(struct op_pipeline *pipeline, bool is_last);

/* Drains, closes the window and forgets the processes. */
void op_pipeline_stop(struct op_pipeline *pipeline);

#endif
