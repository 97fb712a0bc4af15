#include "daemon/collect/pipeline.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/aggregate/filter.h"
#include "daemon/collect/backlog.h"
#include "daemon/collect/lookahead.h"
#include "daemon/common/clock.h"
#include "daemon/machine/tasks/outsiders.h"
#include "daemon/stacks/depth.h"
#include "daemon/stacks/walker.h"
#include "libutil/units.h"

#define SWEEP_INTERVAL (500 * OP_MILLISECOND)

/*
 * A sample of a live source waits this long for an unwind table. Then its stack is cut short, and
 * so are those behind it. On a busy machine a short wait would cost a short program all of its
 * stacks.
 */
#define TABLE_PATIENCE (2 * OP_SECOND)

/* At this size the source is left unread until the backlog has been handled. */
#define LARGEST_BACKLOG (8 * OP_MIB)

struct op_pipeline {
	struct op_source *source;
	const struct op_host *host;
	struct op_notices *notices;
	struct op_machine machine;
	struct op_filter filter;
	struct op_interpreters *interpreters; /* NULL unless runtimes are to be found */
	struct op_walker walker;
	struct op_lookahead *lookahead; /* NULL unless there are helpers */
	struct op_depth_watch depth;
	struct op_aggregator *aggregator;

	struct op_backlog backlog;

	/* When the first record of the backlog stops waiting for unwind tables. */
	uint64_t give_up_at;

	bool is_in_census; /* from its beginning until its end has been handled */
	int lookup_done_fd;
	uint64_t swept_at;
	uint64_t read_at;
};

/* The whole path of a sample on this thread. Returns false if it must wait for an unwind table. */
static bool try_sample(struct op_pipeline *pipeline, const struct op_record *record)
{
	bool is_on_cpu = !record->sample.off_cpu;
	struct op_placed_sample sample = op_machine_place(&pipeline->machine, record);

	if (is_on_cpu && !op_filter_passes(&pipeline->filter, &sample)) {
		op_aggregator_count_filtered(pipeline->aggregator, &sample);
		return true;
	}
	if (pipeline->interpreters &&
	    !op_interpreters_are_ready_for(pipeline->interpreters, &sample))
		return false;

	const struct op_stack *stack = op_walk_stack(
		&pipeline->walker, &sample,
		pipeline->lookahead ? op_lookahead_frames(pipeline->lookahead, &sample) : NULL);

	if (!stack)
		return false;
	if (is_on_cpu)
		op_depth_watch_note(&pipeline->depth, &sample, stack);
	op_aggregator_count(pipeline->aggregator, &sample, stack);
	return true;
}

/* False if the record has to wait for a lookup. It has then not been counted. */
static bool try_record(struct op_pipeline *pipeline, const struct op_record *record)
{
	if (!op_machine_is_ready_for(&pipeline->machine, record))
		return false;
	if (pipeline->source->has_outsiders && !op_target_admits(&pipeline->machine.tasks, record))
		return true;
	if (record->kind == OP_RECORD_SAMPLE)
		return try_sample(pipeline, record);

	struct op_task *changed = op_machine_apply(&pipeline->machine, record);

	op_aggregator_note(pipeline->aggregator, record, changed);
	if (changed && pipeline->interpreters)
		op_interpreters_note(pipeline->interpreters, record, changed);
	if (record->kind == OP_RECORD_CENSUS_END)
		pipeline->is_in_census = false;
	if (record->kind == OP_RECORD_LOST_TASK_RECORDS && pipeline->source->has_outsiders)
		op_notify(pipeline->notices, OP_WARNING,
			  "a process whose fork was not seen is missing if it ended or lost its "
			  "parent soon after; --system-wide would have its samples");
	if (record->kind == OP_RECORD_LOST_SAMPLES && pipeline->source->has_outsiders)
		op_notify(pipeline->notices, OP_WARNING,
			  "whole CPUs were sampled, so the count of lost samples has other "
			  "programs' too, and the share lost may be smaller than it says");
	return true;
}

static uint64_t host_time(const struct op_pipeline *pipeline)
{
	return pipeline->host->now(pipeline->host);
}

static void begin_waiting(struct op_pipeline *pipeline)
{
	bool is_live = pipeline->source->slack_ns != OP_NEVER_LOSES;

	pipeline->give_up_at = is_live ? host_time(pipeline) + TABLE_PATIENCE : OP_NO_DEADLINE;
}

/* False if no file was being waited for. */
static bool give_up(struct op_pipeline *pipeline)
{
	return op_unwind_tables_give_up(&pipeline->walker.tables) ||
	       (pipeline->interpreters && op_interpreters_give_up(pipeline->interpreters));
}

/*
 * Handles the backlog up to the first record that still has to wait. No unwind table is waited for
 * beyond "limit".
 */
static void work_off_backlog(struct op_pipeline *pipeline, uint64_t limit)
{
	struct op_backlog *backlog = &pipeline->backlog;
	eventfd_t finished_lookups;

	/* A walk can need many tables in turn. */
	if (eventfd_read(pipeline->lookup_done_fd, &finished_lookups) == 0) {
		begin_waiting(pipeline);
		if (pipeline->interpreters)
			op_interpreters_update(pipeline->interpreters);
	}
	while (!op_backlog_is_empty(backlog)) {
		if (try_record(pipeline, op_backlog_first(backlog))) {
			op_backlog_pop(backlog);
			begin_waiting(pipeline);
		} else if (host_time(pipeline) < OP_MIN(pipeline->give_up_at, limit)) {
			return;
		} else if (!give_up(pipeline)) {
			/*
			 * The record waits for /proc or kallsyms, not for a table. Without those it
			 * would get a wrong name, so it goes on waiting.
			 */
			pipeline->give_up_at = host_time(pipeline) + TABLE_PATIENCE;
			return;
		}
	}
}

/* Blocks until the backlog is empty. */
static void empty_backlog(struct op_pipeline *pipeline, uint64_t limit)
{
	work_off_backlog(pipeline, limit);
	while (op_pipeline_has_backlog(pipeline)) {
		struct pollfd lookup_done = { .fd = pipeline->lookup_done_fd, .events = POLLIN };
		uint64_t now = host_time(pipeline);
		uint64_t until = OP_MIN(pipeline->give_up_at, now < limit ? limit : OP_NO_DEADLINE);
		struct timespec timeout =
			op_ns_timespec(OP_MIN(until - OP_MIN(now, until), OP_MINUTE));

		ppoll(&lookup_done, 1, &timeout, NULL);
		work_off_backlog(pipeline, limit);
	}
}

static void handle_record(void *context, const struct op_record *record)
{
	struct op_pipeline *pipeline = context;
	uint64_t slack_ns = pipeline->source->slack_ns;

	if (op_backlog_is_empty(&pipeline->backlog)) {
		if (try_record(pipeline, record))
			return;
		begin_waiting(pipeline);
	}
	op_backlog_push(&pipeline->backlog, record);
	if (slack_ns == OP_NEVER_LOSES)
		empty_backlog(pipeline, OP_NO_DEADLINE);
	else if (pipeline->backlog.bytes > LARGEST_BACKLOG)
		empty_backlog(pipeline, host_time(pipeline) + slack_ns);
}

static int init_interpreters(struct op_pipeline *pipeline, const struct op_pipeline_options *wanted,
			     struct op_error *err)
{
	const struct op_interpreters_options options = { &pipeline->machine,
							 pipeline->source->scripts,
							 pipeline->notices, wanted->reads_scripts };

	pipeline->interpreters = op_interpreters_create(&options, err);
	if (!pipeline->interpreters)
		return -1;
	pipeline->walker.scripts.interpreters = pipeline->interpreters;
	if (wanted->expects_script)
		op_interpreters_expect(pipeline->interpreters);
	return 0;
}

static int init_stages(struct op_pipeline *pipeline, const struct op_pipeline_options *options,
		       struct op_error *err)
{
	const struct op_machine_options machine = {
		.host = options->host,
		.target = options->target,
		.children_from = options->children_from,
		.separation = options->separation,
		.kernel = options->kernel,
		.sink = options->images,
		.lookup_done_fd = pipeline->lookup_done_fd,
	};
	const struct op_aggregator_options aggregator = {
		.source = options->source,
		.machine = &pipeline->machine,
		.sink = options->batches,
		.notices = options->notices,
		.event_count = options->events->count,
		.wall_event = options->source->begin_census ? options->events->items : NULL,
		.window_ns = options->window_ns,
		.may_lengthen_windows = options->may_lengthen_windows,
		.separation = options->separation,
	};
	const struct op_lookahead_options lookahead = {
		.helpers = options->helpers,
		.machine = &pipeline->machine,
		.longest_chain = options->source->longest_chain,
		.notices = options->notices,
		.handle = handle_record,
		.context = pipeline,
	};

	pipeline->depth =
		(struct op_depth_watch){ options->source->capture, .notices = options->notices };
	pipeline->filter = (struct op_filter){ options->events, options->image_globs,
					       options->source->may_duplicate };
	if (op_machine_init(&pipeline->machine, &machine, err) < 0 ||
	    op_walker_init(&pipeline->walker, 0, &pipeline->machine, options->source->longest_chain,
			   err) < 0 ||
	    (options->finds_runtimes && init_interpreters(pipeline, options, err) < 0))
		return -1;
	pipeline->aggregator = op_aggregator_create(&aggregator);
	if (options->helpers)
		pipeline->lookahead = op_lookahead_create(&lookahead);
	return 0;
}

struct op_pipeline *op_pipeline_create(const struct op_pipeline_options *options,
				       struct op_error *err)
{
	int lookup_done_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	if (lookup_done_fd < 0) {
		op_error_set(err, errno, "cannot create an eventfd");
		op_live_image_release(options->kernel.image);
		return NULL;
	}

	struct op_pipeline *pipeline = op_new(struct op_pipeline);

	pipeline->notices = options->notices;
	pipeline->source = options->source;
	pipeline->host = options->host;
	pipeline->lookup_done_fd = lookup_done_fd;
	op_backlog_init(&pipeline->backlog);
	if (init_stages(pipeline, options, err) < 0)
		op_pipeline_destroy(op_take(&pipeline));
	return pipeline;
}

void op_pipeline_destroy(struct op_pipeline *pipeline)
{
	if (!pipeline)
		return;
	op_backlog_deinit(&pipeline->backlog);
	op_aggregator_destroy(pipeline->aggregator);
	op_lookahead_destroy(pipeline->lookahead);
	op_walker_deinit(&pipeline->walker);
	op_interpreters_destroy(pipeline->interpreters);
	op_machine_deinit(&pipeline->machine);
	op_close(&pipeline->lookup_done_fd);
	free(pipeline);
}

struct op_aggregator *op_pipeline_aggregator(const struct op_pipeline *pipeline)
{
	return pipeline->aggregator;
}

void op_pipeline_start(struct op_pipeline *pipeline, const struct op_pids *pids, uint64_t now)
{
	op_machine_start(&pipeline->machine, pids);
	if (pipeline->interpreters)
		op_interpreters_start(pipeline->interpreters);
	op_aggregator_start(pipeline->aggregator, now);
}

void op_pipeline_list_processes(const struct op_pipeline *pipeline, struct op_pids *pids)
{
	op_tasks_list_processes(&pipeline->machine.tasks, pids);
}

static void sweep_unwind_tables(struct op_pipeline *pipeline, uint64_t now)
{
	op_unwind_tables_sweep(&pipeline->walker.tables, now);
	if (pipeline->lookahead)
		op_lookahead_sweep(pipeline->lookahead, now);
}

static void sweep(struct op_pipeline *pipeline, uint64_t now)
{
	pipeline->swept_at = now;
	sweep_unwind_tables(pipeline, now);
	if (pipeline->interpreters)
		op_interpreters_sweep(pipeline->interpreters, now);
	op_machine_sweep(&pipeline->machine, now);
}

static uint64_t read_source(struct op_pipeline *pipeline)
{
	struct op_source *source = pipeline->source;

	source->may_continue_census = !op_pipeline_has_backlog(pipeline);
	if (!pipeline->lookahead)
		return source->read(source, handle_record, pipeline);

	uint64_t reached = source->read(source, op_lookahead_add, pipeline->lookahead);

	op_lookahead_finish(pipeline->lookahead);
	return reached;
}

static void begin_census(struct op_pipeline *pipeline, bool is_last)
{
	pipeline->is_in_census = true;
	pipeline->source->begin_census(pipeline->source, is_last);
}

void op_pipeline_step(struct op_pipeline *pipeline)
{
	work_off_backlog(pipeline, OP_NO_DEADLINE);
	if (!pipeline->is_in_census &&
	    op_aggregator_needs_census(pipeline->aggregator, host_time(pipeline)))
		begin_census(pipeline, false);

	uint64_t reached = read_source(pipeline);

	pipeline->read_at = reached;
	if (op_pipeline_has_backlog(pipeline))
		reached = op_backlog_first(&pipeline->backlog)->time;
	op_aggregator_advance(pipeline->aggregator, reached);
	if (reached >= pipeline->swept_at + SWEEP_INTERVAL)
		sweep(pipeline, reached);
}

int op_pipeline_fd(const struct op_pipeline *pipeline)
{
	return pipeline->lookup_done_fd;
}

uint64_t op_pipeline_deadline(const struct op_pipeline *pipeline)
{
	if (op_pipeline_has_backlog(pipeline))
		return pipeline->give_up_at;
	if (pipeline->is_in_census)
		return 0;

	uint64_t deadline = op_aggregator_window_end(pipeline->aggregator);

	if (!pipeline->interpreters)
		return deadline;
	return OP_MIN(deadline,
		      pipeline->read_at + op_interpreters_longest_delay(pipeline->interpreters,
									pipeline->read_at));
}

bool op_pipeline_has_backlog(const struct op_pipeline *pipeline)
{
	return !op_backlog_is_empty(&pipeline->backlog);
}

uint64_t op_pipeline_drain(struct op_pipeline *pipeline)
{
	uint64_t reached;

	do {
		reached = read_source(pipeline);
		empty_backlog(pipeline, OP_NO_DEADLINE);
	} while (pipeline->is_in_census);
	return reached;
}

void op_pipeline_take_census(struct op_pipeline *pipeline, bool is_last)
{
	op_pipeline_drain(pipeline);
	begin_census(pipeline, is_last);
	op_pipeline_drain(pipeline);
	if (is_last)
		op_aggregator_end_wall_time(pipeline->aggregator);
}

void op_pipeline_stop(struct op_pipeline *pipeline)
{
	uint64_t now = op_pipeline_drain(pipeline);

	op_aggregator_flush(pipeline->aggregator, now);
	op_machine_stop(&pipeline->machine);

	/* No step will sweep until the next start, so let go of all tables and open files now. */
	sweep_unwind_tables(pipeline, UINT64_MAX);
	sweep(pipeline, now);
}
