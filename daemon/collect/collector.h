/*
 * The collector, of which operf and oprofiled are front ends. It joins the live source, the live
 * host, a pipeline and a recorder, and runs the draining thread's event loop.
 */
#ifndef DAEMON_COLLECT_COLLECTOR_H
#define DAEMON_COLLECT_COLLECTOR_H

#include <poll.h>

#include "daemon/aggregate/aggregator.h"
#include "daemon/common/clock.h"
#include "daemon/common/thread_meter.h"
#include "daemon/source/perf/live_source.h"
#include "daemon/store/recorder.h"

struct op_collector;

enum { OP_DRAINING_NICENESS = -10 };

/* All borrowed, for as long as the collector lives. */
struct op_collector_options {
	const struct op_settings *settings;
	const struct op_plan *plan;
	const struct op_session_dir *dir;
	const char *session;
	const char *command_line;
	struct op_notices *notices;
	enum op_sampling_start start;
	bool expects_script;
};

/* Opens the events, and only then touches the session. Nothing is sampled yet. */
struct op_collector *op_collector_create(const struct op_collector_options *options,
					 struct op_error *err);
void op_collector_destroy(struct op_collector *collector);

/* Begins to follow the target's processes, without sampling. */
void op_collector_track(struct op_collector *collector);

/* Samples, tracking first if need be. */
void op_collector_start(struct op_collector *collector);

/* Leaves the time so far out of the run. Call it before the first op_collector_start. */
void op_collector_restart_run(struct op_collector *collector);

/* After a failed start: takes the run out of the session. Only destroy may follow. */
void op_collector_cancel(struct op_collector *collector);

/* Stops sampling, and goes on tracking. */
void op_collector_pause(struct op_collector *collector);

/* Stops both, and hands all that was collected to the recorder. */
void op_collector_stop(struct op_collector *collector);
bool op_collector_is_sampling(const struct op_collector *collector);
bool op_collector_has_captured(const struct op_collector *collector);

/* With OP_SAMPLE_BY_THREAD: lets a trigger switch the sampling of single threads. */
struct op_thread_meter op_collector_thread_meter(struct op_collector *collector);

/* Has each sample corrected as it leaves its ring. context must last until the collector stops. */
void op_collector_correct_samples(struct op_collector *collector, op_sample_corrector *correct,
				  void *context);

/*
 * Does the collector's work until one of the caller's descriptors is ready, as for poll(), or the
 * deadline, on op_record_clock(), has passed.
 */
void op_collector_run(struct op_collector *collector, struct pollfd *fds, size_t fd_count,
		      uint64_t deadline);

/* Closes the window. Those that follow have this mark, which may be "". */
void op_collector_mark(struct op_collector *collector, const char *mark);

/* Closes the window, and has the recorder do this after writing it. */
void op_collector_request(struct op_collector *collector,
			  const struct op_recorder_request *request);

struct op_collector_status {
	struct op_totals totals;
	struct op_recorder_health health;
};

struct op_collector_status op_collector_status(struct op_collector *collector);

/* How much CPU time the samples stand for. False if no event measures time. */
bool op_collector_sampled_time(const struct op_collector *collector, uint64_t *ns,
			       const struct op_event **measured_by);

/* Stops, and ends the run. */
int op_collector_finish(struct op_collector *collector, uint64_t command_cpu_ns,
			struct op_error *err);

#endif
