#include "daemon/ocount/counting.h"

#include "daemon/ocount/attach.h"
#include "daemon/ocount/gaps.h"
#include "daemon/ocount/probe.h"
#include "daemon/ocount/thread_meter.h"
#include "daemon/source/perf/uprobes.h"
#include "daemon/trigger/watch.h"
#include "libop/event/spec.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* How often to check whether the processes or threads that we attached to have exited. */
#define EXIT_POLL_INTERVAL (50 * OP_MILLISECOND)

struct counting {
	const struct op_counting_request *request;
	struct op_event_list events;
	struct op_uprobes uprobes;
	struct op_notices notices;
	struct op_child child;
	struct op_watch watch;
	struct op_counter_set counters;
	struct op_thread_sites thread_sites; /* with triggers */
	int exec_witness_fd;
	FILE *out;

	uint64_t started_at; /* on the monotonic clock, and before any delay */
	uint64_t block_began_at;
	bool ended_in_delay;
	bool killed_command;
};

static uint64_t now(void)
{
	return op_clock_ns(CLOCK_MONOTONIC);
}

static int open_output(struct counting *counting, struct op_error *err)
{
	const char *path = counting->request->output_path;

	counting->out = path ? fopen(path, "we") : stdout;
	return counting->out ? 0 : op_fail_os(err, errno, "cannot write %s", path);
}

static int attach(struct counting *counting, struct op_error *err)
{
	const struct op_counting_request *request = counting->request;
	struct op_tracer_options tracing = {
		.triggers = &request->triggers,
		.child = &counting->child,
		.meter = op_thread_sites_meter(&counting->thread_sites),
		.notices = &counting->notices,
	};

	if (!op_triggers_given(&request->triggers))
		return op_attach_counters(&counting->counters, &counting->events, &request->target,
					  counting->child.pid, &counting->notices, err);
	if (op_thread_sites_init(&counting->thread_sites, &counting->counters, &counting->events,
				 counting->child.pid, err) < 0)
		return -1;
	counting->watch.tracer = op_tracer_create(&tracing, err);
	return counting->watch.tracer ? 0 : -1;
}

static int prepare(struct counting *counting, struct op_error *err)
{
	const struct op_counting_request *request = counting->request;
	const struct op_count_target *target = &request->target;

	if (target->kind == OP_COUNT_COMMAND &&
	    op_child_fork(&counting->child, &target->command, err) < 0)
		return -1;
	if (op_watch_init(&counting->watch, &counting->child, err) < 0 ||
	    op_event_parse_all(&request->events, OP_COUNTING, &counting->events, err) < 0 ||
	    op_uprobes_define(&counting->uprobes, &counting->events, err) < 0 ||
	    op_probe_counted_events(&counting->events, target, &counting->notices, err) < 0 ||
	    attach(counting, err) < 0)
		return -1;
	if (target->kind == OP_COUNT_COMMAND)
		counting->exec_witness_fd = op_open_exec_witness(target->path, counting->child.pid);
	if (request->separated && counting->counters.inherits)
		op_notify(&counting->notices, OP_NOTE,
			  "a thread's row includes any threads and processes that it starts from "
			  "now on; --thread-list leaves them out");
	return open_output(counting, err);
}

/* Counters may run from when they are opened, so discard what they counted before this block. */
static int begin_first_block(struct counting *counting, struct op_error *err)
{
	op_auto(op_readings_deinit) struct op_readings dropped = { 0 };

	counting->block_began_at = now();
	return op_counter_set_take(&counting->counters, &dropped, err);
}

static int start(struct counting *counting, struct op_error *err)
{
	const struct op_counting_request *request = counting->request;

	if (begin_first_block(counting, err) < 0)
		return -1;
	counting->started_at = counting->block_began_at;
	if (counting->watch.tracer)
		return op_tracer_release(counting->watch.tracer, request->target.command.items[0],
					 err);
	if (request->target.kind == OP_COUNT_COMMAND)
		return op_child_release(&counting->child, request->target.command.items[0], err);
	if (!request->duration_ns && !request->interval_limit)
		op_log("counting; Ctrl-C or \"kill -INT %d\" stops it", getpid());
	return 0;
}

/* Returns false if the counting was stopped, or its target ended, before the deadline. */
static bool wait_until(struct counting *counting, uint64_t deadline)
{
	const struct op_count_target *target = &counting->request->target;

	do {
		uint64_t wake_at = target->tasks.count ?
					   OP_MIN(deadline, now() + EXIT_POLL_INTERVAL) :
					   deadline;

		if (op_watch_wait(&counting->watch, wake_at) || op_count_target_has_ended(target))
			return false;
	} while (now() < deadline);
	return true;
}

/* Returns true if nothing was counted, in which case the readings are meaningless. */
static bool check_gaps(struct counting *counting, uint64_t ended_at)
{
	const struct op_count_target *target = &counting->request->target;

	if (counting->ended_in_delay) {
		op_notify(&counting->notices, OP_WARNING,
			  "nothing was counted: it was over before --delay had passed");
		return true;
	}
	if (counting->watch.tracer)
		return !op_tracer_has_measured(counting->watch.tracer);
	if (op_count_target_is_cpus(target))
		op_check_cpu_gaps(&counting->counters, target, ended_at - counting->started_at,
				  &counting->notices);
	return target->kind == OP_COUNT_COMMAND &&
	       op_check_command_gaps(&counting->counters, &counting->child,
				     counting->exec_witness_fd, &counting->notices);
}

static int write_block(struct counting *counting, const struct op_count_block *block,
		       struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };

	counting->request->format(&text, block);

	/* Write once, unbuffered: the command may share the output, and a reader may wait. */
	if (op_write_all(fileno(counting->out), text.items, text.count) < 0)
		return op_fail_os(err, errno, "cannot write %s",
				  counting->request->output_path ?: "the output");
	return 0;
}

static int end_block(struct counting *counting, uint64_t ended_at, struct op_error *err)
{
	const struct op_counting_request *request = counting->request;
	op_auto(op_readings_deinit) struct op_readings readings = { 0 };
	op_auto(op_tally_deinit) struct op_tally tally = { 0 };
	struct op_count_block block = {
		.target = &request->target,
		.tally = &tally,
		.notices = &counting->notices.list,
		.ended_at = op_clock_ns(CLOCK_REALTIME),
		.elapsed_ns = counting->ended_in_delay ? 0 : ended_at - counting->block_began_at,
		.interval_ns = request->interval_ns,
	};

	counting->block_began_at = ended_at;
	if (op_counter_set_take(&counting->counters, &readings, err) < 0)
		return -1;
	readings.missed_all = check_gaps(counting, ended_at);
	op_tally_init(&tally, &counting->events, &readings, request->separated);
	return write_block(counting, &block, err);
}

static void stop_counters(const struct counting *counting)
{
	op_each (site, &counting->counters.sites)
		op_counter_site_switch(site, false);
}

/* Blocks end at multiples of the interval after origin. After a stall, one block covers several. */
static uint64_t next_block_end(const struct counting *counting, uint64_t origin)
{
	uint64_t interval_ns = counting->request->interval_ns;

	if (!interval_ns)
		return OP_NO_DEADLINE;
	return origin + ((counting->block_began_at - origin) / interval_ns + 1) * interval_ns;
}

static int wait_for_delay(struct counting *counting, struct op_error *err)
{
	uint64_t delay_ns = counting->request->delay_ns;

	if (!delay_ns)
		return 0;
	counting->ended_in_delay = !wait_until(counting, counting->started_at + delay_ns);
	if (counting->ended_in_delay)
		stop_counters(counting);
	return begin_first_block(counting, err);
}

static int count_blocks(struct counting *counting, struct op_error *err)
{
	const struct op_counting_request *request = counting->request;
	uint64_t origin = counting->block_began_at;
	uint64_t end = request->duration_ns ? origin + request->duration_ns : OP_NO_DEADLINE;

	for (uint64_t block = 1;; block++) {
		uint64_t block_end = next_block_end(counting, origin);
		bool was_stopped =
			counting->ended_in_delay || !wait_until(counting, OP_MIN(block_end, end));
		uint64_t ended_at = now();
		bool reached_limit = !was_stopped && block == request->interval_limit;
		bool is_last = was_stopped || reached_limit || ended_at >= end;

		if (is_last)
			stop_counters(counting);
		if (is_last && counting->watch.tracer)
			op_tracer_finish(counting->watch.tracer);
		if (end_block(counting, ended_at, err) < 0)
			return -1;
		if (reached_limit && !op_child_reap(&counting->child, false))
			counting->killed_command = kill(counting->child.pid, SIGKILL) == 0;
		if (is_last)
			return 0;
	}
}

static int run(struct counting *counting, struct op_error *err)
{
	if (wait_for_delay(counting, err) < 0 || count_blocks(counting, err) < 0)
		return -1;
	return op_finish_output(op_take(&counting->out), err);
}

int op_count(const struct op_counting_request *request)
{
	struct counting counting = {
		.request = request,
		.notices = OP_NOTICES_INIT,
		.exec_witness_fd = -1,
		.watch = { .child = &counting.child, .signal_fd = -1 },
	};
	struct op_error err;
	bool started = prepare(&counting, &err) == 0 && start(&counting, &err) == 0;
	bool cannot_run_command = !started && counting.child.released;
	bool failed = !started || run(&counting, &err) < 0;

	if (failed)
		op_log("%s", err.message);
	if (counting.out && counting.out != stdout)
		fclose(counting.out);
	op_close(&counting.exec_witness_fd);
	op_tracer_destroy(op_take(&counting.watch.tracer));
	op_thread_sites_deinit(&counting.thread_sites);
	op_counter_set_deinit(&counting.counters);
	op_uprobes_remove(&counting.uprobes);
	op_event_list_deinit(&counting.events);
	op_notices_deinit(&counting.notices);
	op_child_deinit(&counting.child);
	if (counting.killed_command)
		op_child_reap(&counting.child, true);

	int status = op_watch_finish(&counting.watch);

	if (failed && !cannot_run_command)
		return OP_EXIT_OWN_FAILURE;
	return counting.killed_command ? 0 : status;
}
