#include "daemon/collect/collector.h"

#include <sys/resource.h>
#include <sys/timerfd.h>

#include "daemon/collect/coverage.h"
#include "daemon/collect/lookahead.h"
#include "daemon/collect/pipeline.h"
#include "daemon/common/clock.h"
#include "daemon/host/live/live_host.h"
#include "daemon/source/perf/shortfall.h"
#include "daemon/source/wait/wall_source.h"
#include "daemon/store/keep_kernel.h"
#include "libutil/units.h"

struct op_collector {
	struct op_collector_options options;
	struct op_live_source live;
	struct op_wall_source *wall; /* NULL unless wall time is recorded */
	struct op_pipeline *pipeline;
	struct op_aggregator *aggregator; /* the pipeline's */
	struct op_recorder *recorder;
	bool tracking;
	int clock_fd; /* ready when the wall clock has been set, or the machine has resumed */
	struct op_poll_list polled;
	struct op_coverage_meter coverage;

	/* The kernel's rate limit when each event's throttling was last explained. */
	uint64_t explained_limits[OP_MAX_EVENTS];
};

/* It is static because an errand that is stuck may outlive the collector. */
static struct op_host live_host;

static unsigned separation_of(const struct op_settings *settings)
{
	unsigned separation = settings->separation;

	if (settings->wall)
		separation |= OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL | OP_KEEP_THREADS;
	if (separation & (OP_SEPARATE_THREAD | OP_KEEP_ARGUMENTS))
		separation |= OP_KEEP_THREADS;
	return separation;
}

static int create_wall_source(struct op_collector *collector, struct op_error *err)
{
	const struct op_plan *plan = collector->options.plan;
	struct op_notices *notices = collector->options.notices;
	struct op_error why;

	if (op_is_disabled("bpf"))
		op_error_set(&why, 0, "OPSCOPE_DISABLE turns BPF off");
	else if (!op_plan_samples_kernel(plan))
		op_error_set(&why, 0, "that takes BPF and the kernel's samples, so run as root");
	else if (!plan->stack_size)
		op_error_set(&why, 0, "BPF is not used on this architecture");
	else if ((collector->wall = op_switch_source_create(&collector->live, notices, &why)))
		return 0;
	if (plan->cgroup_fd >= 0)
		return op_fail(err, "--wall can follow a cgroup only with BPF: %s", why.message);
	collector->wall = op_polling_source_create(&collector->live, notices, err);
	if (!collector->wall)
		return -1;
	op_notify(notices, OP_WARNING,
		  "waits are found by polling, so they have no kernel frames and no wakers, and "
		  "runnable time and very short waits have no stacks: %s",
		  why.message);
	return 0;
}

static int create_recorder(struct op_collector *collector, const char *vmlinux,
			   struct op_error *err)
{
	const struct op_collector_options *options = &collector->options;
	op_auto(op_run_deinit) struct op_run run = {
		.target = options->plan->target.kind,
		.separation = separation_of(options->settings),
		.window_ns = options->settings->window_ns,
		.command_line = op_strdup(options->command_line),
		.vmlinux = op_strdup(vmlinux),
	};

	op_run_describe_machine(&run);
	if (collector->wall)
		op_words_add(&run.features, OP_WALL_FEATURE);
	op_each (event, &options->plan->events)
		op_vector_push(&run.events, op_event_copy(event));
	collector->recorder = op_recorder_create(&live_host, options->dir, options->session, &run,
						 options->settings->bounds, options->notices, err);
	return collector->recorder ? 0 : -1;
}

/* OPSCOPE_HELPERS lets a small machine test what a large one does. */
static unsigned choose_helpers(const struct op_collector *collector)
{
	const struct op_plan *plan = collector->options.plan;
	size_t cpu_count = collector->live.sampler.rings.feeds.count / OP_RING_ROLES;
	struct op_error ignored;
	uint64_t forced;

	if (!plan->stack_size)
		return 0;
	if (op_parse_number(getenv("OPSCOPE_HELPERS") ?: "", 0, OP_MOST_WALKERS - 1, &forced,
			    &ignored) == 0)
		return (unsigned)forced;
	return op_helpers_needed(cpu_count, op_expected_rate(plan));
}

static int create_pipeline(struct op_collector *collector, struct op_error *err)
{
	const struct op_collector_options *options = &collector->options;
	bool samples_kernel = op_plan_samples_kernel(options->plan);
	const char *vmlinux = samples_kernel ? options->settings->vmlinux : NULL;
	struct op_kernel_text kernel = samples_kernel ? op_keep_kernel(&live_host, options->dir,
								       &vmlinux, options->notices) :
							op_ignore_kernel();

	if (kernel.size)
		op_live_source_watch_modules(&collector->live);
	if (create_recorder(collector, vmlinux ?: "", err) < 0) {
		op_live_image_release(kernel.image);
		return -1;
	}
	op_notices_make_lasting(options->notices);

	const struct op_pipeline_options pipeline = {
		.source = collector->wall ? &collector->wall->source : &collector->live.source,
		.host = &live_host,
		.images = op_recorder_image_sink(collector->recorder),
		.batches = op_recorder_batch_sink(collector->recorder),
		.notices = options->notices,
		.target = options->plan->target.kind,
		.children_from = options->plan->children_from,
		.kernel = kernel,
		.events = &options->plan->events,
		.image_globs = &options->settings->images,
		.may_lengthen_windows = !options->settings->is_window_given,
		.window_ns = options->settings->window_ns,
		.separation = separation_of(options->settings),
		.finds_runtimes = options->plan->reads_scripts || options->plan->stack_size,
		.reads_scripts = options->plan->reads_scripts,
		.expects_script = options->expects_script,
		.helpers = choose_helpers(collector),
	};

	/* Its symbols could not be written, so the recorder is to go on trying. */
	if (kernel.image->keep_state == OP_KEEP_WANTED)
		pipeline.images.keep(collector->recorder, kernel.image,
				     &(struct op_image_user){ 0 });
	collector->pipeline = op_pipeline_create(&pipeline, err);
	if (!collector->pipeline)
		return -1;
	collector->aggregator = op_pipeline_aggregator(collector->pipeline);
	return 0;
}

/* A timer that never expires, but is cancelled whenever the wall clock jumps. */
static void watch_clock(const struct op_collector *collector)
{
	const struct itimerspec never = { .it_value.tv_sec = INT32_MAX };
	uint64_t expirations;

	/* After a jump this fails with ECANCELED, which makes the descriptor no longer ready. */
	if (read(collector->clock_fd, &expirations, sizeof(expirations)) < 0)
		timerfd_settime(collector->clock_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
				&never, NULL);
}

struct op_collector *op_collector_create(const struct op_collector_options *options,
					 struct op_error *err)
{
	struct op_collector *collector = op_new(struct op_collector);

	op_return_large_blocks();
	collector->options = *options;
	live_host = op_live_host("");
	collector->clock_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	watch_clock(collector);
	if (op_live_source_init(&collector->live, options->plan, options->start, options->notices,
				err) < 0 ||
	    (options->plan->is_wall_time && create_wall_source(collector, err) < 0) ||
	    create_pipeline(collector, err) < 0) {
		op_collector_destroy(collector);
		return NULL;
	}

	/* The rings hold only milliseconds of stacks, so raise this thread's priority if we may. */
	if (options->plan->stack_size && getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, OP_DRAINING_NICENESS);
	return collector;
}

void op_collector_destroy(struct op_collector *collector)
{
	if (!collector)
		return;
	if (collector->wall)
		collector->wall->destroy(collector->wall);
	op_live_source_deinit(&collector->live);
	op_pipeline_destroy(collector->pipeline);
	op_recorder_destroy(collector->recorder);
	op_close(&collector->clock_fd);
	op_vector_deinit(&collector->polled);
	free(collector);
}

void op_collector_track(struct op_collector *collector)
{
	auto_vector struct op_pids pids = { 0 };

	if (collector->tracking)
		return;
	collector->tracking = true;
	op_live_source_track(&collector->live);
	op_plan_list_processes(collector->options.plan, &pids);
	op_pipeline_start(collector->pipeline, &pids, op_record_clock());

	/* The first read lists the BPF programs, which has to precede their first samples. */
	op_pipeline_drain(collector->pipeline);
}

static void read_coverage(struct op_collector *collector)
{
	struct op_totals totals = op_aggregator_totals(collector->aggregator);

	op_coverage_meter_read(&collector->coverage, collector->options.plan, &totals,
			       op_collector_is_sampling(collector));
}

static void check_coverage(struct op_collector *collector)
{
	struct op_totals totals = op_aggregator_totals(collector->aggregator);

	collector->coverage.coverage.has_captured = op_collector_has_captured(collector);
	op_coverage_meter_check(&collector->coverage, collector->options.plan, &totals,
				collector->options.notices);
}

/* The window begins with the accounts, so that its length is the time that they cover. */
static void start_wall_time(struct op_collector *collector)
{
	auto_vector struct op_pids pids = { 0 };

	op_pipeline_drain(collector->pipeline);
	op_pipeline_list_processes(collector->pipeline, &pids);
	op_aggregator_start(collector->aggregator, op_record_clock());
	collector->wall->start(collector->wall, &pids);
}

static void close_window(struct op_collector *collector)
{
	if (collector->wall)
		op_pipeline_take_census(collector->pipeline, false);
	else
		op_aggregator_flush(collector->aggregator, op_pipeline_drain(collector->pipeline));
}

/* A window ends at a pause and begins at a start, so its length is the time that was sampled. */
void op_collector_start(struct op_collector *collector)
{
	op_collector_track(collector);
	if (op_collector_is_sampling(collector))
		return;
	if (!collector->wall)
		op_aggregator_start(collector->aggregator, op_pipeline_drain(collector->pipeline));
	op_sampler_enable(&collector->live.sampler, OP_SAMPLE_RING, true);
	if (collector->wall)
		start_wall_time(collector);
	read_coverage(collector);
}

void op_collector_restart_run(struct op_collector *collector)
{
	op_recorder_restart_run(collector->recorder);
}

void op_collector_cancel(struct op_collector *collector)
{
	op_recorder_cancel(collector->recorder);
}

static void stop_sampling(struct op_collector *collector)
{
	if (collector->wall)
		op_pipeline_take_census(collector->pipeline, true);
	op_sampler_enable(&collector->live.sampler, OP_SAMPLE_RING, false);
	op_pipeline_drain(collector->pipeline);
	read_coverage(collector);
}

void op_collector_pause(struct op_collector *collector)
{
	if (!op_collector_is_sampling(collector))
		return;
	stop_sampling(collector);
	if (!collector->wall)
		close_window(collector);
}

void op_collector_stop(struct op_collector *collector)
{
	if (!collector->tracking)
		return;
	if (op_collector_is_sampling(collector))
		stop_sampling(collector);
	collector->tracking = false;
	op_sampler_enable(&collector->live.sampler, OP_TASK_RING, false);
	op_pipeline_stop(collector->pipeline);
}

bool op_collector_is_sampling(const struct op_collector *collector)
{
	return collector->live.sampler.enabled[OP_SAMPLE_RING];
}

bool op_collector_has_captured(const struct op_collector *collector)
{
	return collector->live.has_captured;
}

static int start_thread(void *sampler, pid_t tid, struct op_error *err)
{
	return op_sampler_start_thread(sampler, tid, err);
}

static void stop_thread(void *sampler, pid_t tid)
{
	op_sampler_stop_thread(sampler, tid);
}

static void forget_thread(void *sampler, pid_t tid)
{
	op_sampler_forget_thread(sampler, tid);
}

struct op_thread_meter op_collector_thread_meter(struct op_collector *collector)
{
	return (struct op_thread_meter){ &collector->live.sampler, start_thread, stop_thread,
					 forget_thread };
}

void op_collector_correct_samples(struct op_collector *collector, op_sample_corrector *correct,
				  void *context)
{
	collector->live.correct = correct;
	collector->live.corrector_context = context;
}

/* The collector's descriptors follow the caller's in this order. */
enum { CLOCK_FD, PIPELINE_FD, FIRST_SOURCE_FD };

/* Adds the descriptors to wake up for, and returns when to wake up anyway. */
static uint64_t prepare_poll(struct op_collector *collector, uint64_t now)
{
	struct op_poll_list *polled = &collector->polled;

	if (!collector->tracking)
		return OP_NO_DEADLINE;
	op_vector_push(polled, ((struct pollfd){ collector->clock_fd, POLLIN, 0 }));
	op_vector_push(polled, ((struct pollfd){ op_pipeline_fd(collector->pipeline), POLLIN, 0 }));

	uint64_t read_at = op_live_source_prepare_poll(&collector->live, polled, now);

	if (collector->wall && !op_pipeline_has_backlog(collector->pipeline))
		read_at = OP_MIN(read_at, collector->wall->read_at);
	return OP_MIN(read_at, op_pipeline_deadline(collector->pipeline));
}

static void sleep_until(struct op_collector *collector, uint64_t now, uint64_t wake_at)
{
	uint64_t wait = wake_at > now ? wake_at - now : 0;
	struct timespec timeout = op_ns_timespec(wait);

	ppoll(collector->polled.items, collector->polled.count,
	      wake_at == OP_NO_DEADLINE ? NULL : &timeout, NULL);
}

static void finish_poll(struct op_collector *collector, const struct pollfd *results)
{
	if (results[CLOCK_FD].revents)
		watch_clock(collector);
	op_live_source_finish_poll(&collector->live, &results[FIRST_SOURCE_FD]);
	op_pipeline_step(collector->pipeline);

	if (op_pipeline_has_backlog(collector->pipeline) ||
	    !op_coverage_meter_is_due(&collector->coverage, collector->options.plan,
				      op_record_clock()))
		return;
	read_coverage(collector);
	if (collector->options.plan->target.kind == OP_TARGET_SYSTEM)
		check_coverage(collector);
}

void op_collector_run(struct op_collector *collector, struct pollfd *fds, size_t fd_count,
		      uint64_t deadline)
{
	for (bool ready = false; !ready;) {
		uint64_t now = op_record_clock();

		collector->polled.count = 0;
		for (size_t i = 0; i < fd_count; i++)
			op_vector_push(&collector->polled,
				       ((struct pollfd){ fds[i].fd, fds[i].events, 0 }));

		uint64_t wake_at = prepare_poll(collector, now);

		sleep_until(collector, now, OP_MIN(wake_at, deadline));
		if (collector->tracking)
			finish_poll(collector, collector->polled.items + fd_count);
		ready = op_record_clock() >= deadline;
		for (size_t i = 0; i < fd_count; i++) {
			fds[i].revents = collector->polled.items[i].revents;
			ready = ready || fds[i].revents;
		}
	}
}

/* This runs at each dump, so throttling is explained again only if the kernel's limit changed. */
static void explain_shortfalls(struct op_collector *collector, bool is_the_end)
{
	const struct op_event_list *events = &collector->options.plan->events;
	struct op_totals totals = op_aggregator_totals(collector->aggregator);
	uint64_t limit = op_sample_rate_limit();

	check_coverage(collector);
	for (size_t i = 0; i < events->count; i++) {
		struct op_shortfall shortfall = { totals.times[i], totals.throttled_ns[i],
						  totals.weights[i], limit };

		if (is_the_end || !shortfall.time.running_ns)
			op_explain_multiplexing(&events->items[i], &shortfall,
						collector->options.notices);
		if (!shortfall.throttled_ns || collector->explained_limits[i] == limit)
			continue;
		collector->explained_limits[i] = limit;
		op_explain_throttling(&events->items[i], &shortfall, collector->options.notices);
	}
}

static void begin_new_accounts(struct op_collector *collector)
{
	op_aggregator_clear_totals(collector->aggregator);
	memset(collector->explained_limits, 0, sizeof(collector->explained_limits));
	collector->coverage = (struct op_coverage_meter){ 0 };
	read_coverage(collector);
}

void op_collector_mark(struct op_collector *collector, const char *mark)
{
	close_window(collector);
	op_aggregator_set_mark(collector->aggregator, mark);
}

void op_collector_request(struct op_collector *collector, const struct op_recorder_request *request)
{
	close_window(collector);
	read_coverage(collector);
	if (request->action != OP_RECORDER_RESET)
		explain_shortfalls(collector, false);
	if (request->action != OP_RECORDER_SYNC)
		begin_new_accounts(collector);
	op_recorder_request(collector->recorder, request);
}

struct op_collector_status op_collector_status(struct op_collector *collector)
{
	struct op_collector_status status = {
		.totals = op_aggregator_totals(collector->aggregator),
		.health = op_recorder_health(collector->recorder),
	};
	uint64_t *counts = status.totals.ledger.counts;
	uint64_t removed = OP_MIN(status.health.removed, counts[OP_STORED]);

	counts[OP_RECEIVED] -= removed;
	counts[OP_STORED] -= removed;
	counts[OP_UNWRITTEN] = OP_MIN(status.health.unwritten, counts[OP_STORED]);
	counts[OP_STORED] -= counts[OP_UNWRITTEN];
	return status;
}

bool op_collector_sampled_time(const struct op_collector *collector, uint64_t *ns,
			       const struct op_event **measured_by)
{
	const struct op_event_list *events = &collector->options.plan->events;
	struct op_totals totals = op_aggregator_totals(collector->aggregator);

	for (size_t i = 0; i < events->count; i++) {
		*measured_by = &events->items[i];
		*ns = totals.busy_weights[i];
		if (op_event_is_clock(*measured_by))
			return !collector->wall;
		if (!op_event_is_cycles(*measured_by))
			continue;
		if (collector->options.plan->samples_whole_cpus) {
			*ns = totals.samples[i] * (OP_SECOND / (*measured_by)->frequency);
			return true;
		}

		/* The samples cover the same share of the time as they do of the counted cycles. */
		struct op_counter counter =
			op_sampler_read(&collector->live.sampler, OP_SAMPLE_RING, (int)i);
		double share = counter.value ? (double)*ns / (double)counter.value : 0;

		*ns = (uint64_t)(share *
				 (double)OP_MAX(counter.running_ns, totals.times[i].enabled_ns));
		return true;
	}
	return false;
}

int op_collector_finish(struct op_collector *collector, uint64_t command_cpu_ns,
			struct op_error *err)
{
	op_collector_stop(collector);
	explain_shortfalls(collector, true);
	return op_recorder_finish(collector->recorder, command_cpu_ns, err);
}
