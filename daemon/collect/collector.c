#include "daemon/collect/collector.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "daemon/collect/coverage.h"
#include "daemon/source/perf/bpf.h"
#include "daemon/source/perf/shortfall.h"
#include "daemon/source/perf/uevents.h"
#include "libutil/units.h"

/* The rings are drained at least this often, which bounds how stale /proc is when we need it. */
#define LONGEST_SLEEP OP_SECOND

/* After task records have woken us, more of them wait this long. Each wake-up has its price. */
#define TASK_HOLD_OFF (20 * OP_MILLISECOND)

#define HOTPLUG_INTERVAL (2 * OP_SECOND)

/* Losses are told twice: in records, which may never come, and in totals that can be read. */
struct loss_count {
	uint64_t in_records;
	uint64_t passed_on;
};

struct op_collector {
	struct op_collector_options options;
	struct op_sampler sampler;
	struct op_recorder *recorder;
	struct op_aggregator *aggregator;
	int uevent_fd;
	int clock_fd; /* ready when the clock has been set, or the machine has resumed */
	bool tracking;
	bool knows_bpf_programs;
	struct loss_count losses[OP_RING_ROLES];
	uint64_t tasks_held_off_until;
	uint64_t hotplug_checked_at;
	struct op_coverage_meter coverage;

	/* The kernel's rate limit when each event's throttling was last explained. */
	uint64_t explained_limits[OP_MAX_EVENTS];

	/* While samples stream in at a known rate, a timer is cheaper than being woken. Else 0. */
	uint64_t pace_ns;
	uint64_t drained_at;
	OP_VECTOR(struct pollfd) polled;
	struct op_merger merger;
	struct op_detours *detours; /* or NULL */
};

static int create_recorder(struct op_collector *collector, const char *vmlinux,
			   struct op_error *err)
{
	const struct op_collector_options *options = &collector->options;
	op_auto(op_run_deinit) struct op_run run = {
		.target = options->plan->target.kind,
		.separation = options->settings->separation,
		.window_ns = options->settings->window_ns,
		.command_line = op_strdup(options->command_line),
		.vmlinux = op_strdup(vmlinux),
	};

	op_run_describe_machine(&run);
	op_each (event, &options->plan->events)
		op_vector_push(&run.events, op_event_copy(event));
	collector->recorder = op_recorder_create("", options->dir, options->session, &run,
						 options->settings->bounds, options->notices, err);
	return collector->recorder ? 0 : -1;
}

static struct op_event_time measure_event(void *context, size_t event)
{
	const struct op_collector *collector = context;

	return op_sampler_event_time(&collector->sampler, event);
}

static int create_pipeline(struct op_collector *collector, struct op_error *err)
{
	const struct op_collector_options *options = &collector->options;
	const char *vmlinux = options->settings->vmlinux;
	struct op_kernel_text kernel =
		op_plan_samples_kernel(options->plan) ?
			op_keep_kernel("", options->dir, vmlinux, options->notices) :
			op_ignore_kernel();

	if (kernel.size)
		collector->uevent_fd = op_uevents_open();
	if (create_recorder(collector, kernel.vmlinux_matches ? vmlinux : "", err) < 0) {
		op_live_image_release(kernel.image);
		return -1;
	}
	op_notices_make_lasting(options->notices);
	if (kernel.image->keep_state == OP_KEEP_WANTED)
		op_recorder_keep(collector->recorder, kernel.image, &(struct op_image_user){ 0 });

	struct op_aggregator_options aggregation = {
		.root = "",
		.recorder = collector->recorder,
		.notices = options->notices,
		.target = options->plan->target.kind,
		.pid = options->plan->target.pid,
		.window_ns = options->settings->window_ns,
		.separation = options->settings->separation,
		.image_filter = &options->settings->images,
		.kernel = kernel,
		.longest_chain = options->plan->longest_chain,
		.ring_span_ns = op_ring_set_span(&collector->sampler.rings, options->plan),
		.may_duplicate = collector->sampler.may_duplicate,
		.events = &options->plan->events,
		.measure = measure_event,
		.context = collector,
	};

	collector->aggregator = op_aggregator_create(&aggregation, err);
	return collector->aggregator ? 0 : -1;
}

static uint64_t choose_pace(const struct op_collector *collector)
{
	const struct op_plan *plan = collector->options.plan;
	uint64_t pace = op_ring_set_span(&collector->sampler.rings, plan) / 2;

	op_each (event, &plan->events) {
		if (!op_event_is_clock(event) && !event->frequency)
			return 0;
	}
	return pace <= TASK_HOLD_OFF ? pace : 0;
}

static void watch_clock(const struct op_collector *collector)
{
	const struct itimerspec never = { .it_value.tv_sec = INT32_MAX };
	uint64_t expirations;

	/* It fails with ECANCELED, and then is no longer ready. */
	if (read(collector->clock_fd, &expirations, sizeof(expirations)) < 0)
		timerfd_settime(collector->clock_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
				&never, NULL);
}

struct op_collector *op_collector_create(const struct op_collector_options *options,
					 struct op_error *err)
{
	struct op_collector *collector = op_new(struct op_collector);

#ifdef M_MMAP_THRESHOLD
	/* Else the memory that reading a large symbol table takes would stay ours for good. */
	mallopt(M_MMAP_THRESHOLD, 256 * OP_KIB);
#endif

	collector->options = *options;
	collector->uevent_fd = -1;
	collector->clock_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	watch_clock(collector);
	if (op_sampler_init(&collector->sampler, options->plan, options->start, options->notices,
			    err) < 0 ||
	    create_pipeline(collector, err) < 0) {
		op_collector_destroy(collector);
		return NULL;
	}
	collector->pace_ns = choose_pace(collector);

	/*
	 * The rings hold only milliseconds of stacks. This is for our own thread, if we are
	 * allowed.
	 */
	if (options->plan->stack_size && getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, OP_DRAINING_NICENESS);
	return collector;
}

void op_collector_destroy(struct op_collector *collector)
{
	if (!collector)
		return;
	op_sampler_deinit(&collector->sampler);
	op_aggregator_destroy(collector->aggregator);
	op_recorder_destroy(collector->recorder);
	op_close(&collector->uevent_fd);
	op_close(&collector->clock_fd);
	op_merger_deinit(&collector->merger);
	op_vector_deinit(&collector->polled);
	free(collector);
}

static void pass_on_loss(struct op_collector *collector, enum op_ring_role role, uint64_t total)
{
	struct loss_count *loss = &collector->losses[role];
	struct op_record record = {
		.kind = role == OP_SAMPLE_RING ? OP_RECORD_LOST_SAMPLES :
						 OP_RECORD_LOST_TASK_RECORDS,
		.lost = total - loss->passed_on,
	};

	if (total <= loss->passed_on)
		return;
	loss->passed_on = total;
	op_aggregator_handle(collector->aggregator, &record);
}

/* Without records of their comings and goings, a list of them would soon name the wrong one. */
static void learn_bpf_programs(struct op_collector *collector)
{
	const struct op_plan *plan = collector->options.plan;

	if (!collector->knows_bpf_programs && (plan->features & OP_FEATURE_KERNEL_FUNCTIONS) &&
	    op_plan_samples_kernel(plan))
		op_bpf_list_programs(op_aggregator_handle, collector->aggregator);
	collector->knows_bpf_programs = true;
}

static void handle_traced_sample(struct op_collector *collector, struct op_record record)
{
	op_detours_correct(collector->detours, record.pid, collector->sampler.layout.register_count,
			   &record.sample);
	op_aggregator_handle(collector->aggregator, &record);
}

static void handle_record(void *context, const struct op_record *record)
{
	struct op_collector *collector = context;

	if (record->kind == OP_RECORD_SAMPLE && collector->detours) {
		handle_traced_sample(collector, *record);
		return;
	}
	if (record->kind == OP_RECORD_GAP)
		collector->knows_bpf_programs = false;

	if (record->kind != OP_RECORD_LOST_SAMPLES && record->kind != OP_RECORD_LOST_TASK_RECORDS) {
		op_aggregator_handle(collector->aggregator, record);
		return;
	}

	enum op_ring_role role =
		record->kind == OP_RECORD_LOST_SAMPLES ? OP_SAMPLE_RING : OP_TASK_RING;

	collector->losses[role].in_records += record->lost;
	pass_on_loss(collector, role, collector->losses[role].in_records);
}

/* Returns the time up to which all records have been handled. */
static uint64_t drain(struct op_collector *collector)
{
	struct op_sampler *sampler = &collector->sampler;
	uint64_t now = op_record_clock();

	collector->drained_at = now;
	op_merge(&collector->merger, &sampler->rings.feeds, &sampler->layout, now, handle_record,
		 collector);
	op_sampler_forget_closed_events(sampler);
	learn_bpf_programs(collector);
	if (!collector->merger.saw_full_ring)
		return now;

	collector->merger.saw_full_ring = false;
	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++)
		pass_on_loss(collector, role, op_sampler_read(sampler, role, OP_ALL_EVENTS).lost);
	if (!(sampler->plan->features & OP_FEATURE_LOST_COUNTS))
		op_notify(collector->options.notices, OP_WARNING,
			  "a buffer filled up, and this kernel may not report all that was lost");
	return now;
}

void op_collector_track(struct op_collector *collector)
{
	if (collector->tracking)
		return;
	collector->tracking = true;
	if (!collector->sampler.enabled[OP_TASK_RING])
		op_sampler_enable(&collector->sampler, OP_TASK_RING, true);
	op_sampler_follow_hotplug(&collector->sampler, collector->options.notices);
	collector->hotplug_checked_at = op_record_clock();
	op_aggregator_start(collector->aggregator, collector->hotplug_checked_at);
	collector->knows_bpf_programs = false;
	learn_bpf_programs(collector);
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

	op_coverage_meter_check(&collector->coverage, collector->options.plan, &totals,
				collector->options.notices);
}

void op_collector_start(struct op_collector *collector)
{
	op_collector_track(collector);
	if (op_collector_is_sampling(collector))
		return;
	op_sampler_enable(&collector->sampler, OP_SAMPLE_RING, true);
	read_coverage(collector);
}

void op_collector_pause(struct op_collector *collector)
{
	if (!op_collector_is_sampling(collector))
		return;
	op_sampler_enable(&collector->sampler, OP_SAMPLE_RING, false);
	drain(collector);
	read_coverage(collector);
}

void op_collector_stop(struct op_collector *collector)
{
	if (!collector->tracking)
		return;
	op_collector_pause(collector);
	collector->tracking = false;
	op_sampler_enable(&collector->sampler, OP_TASK_RING, false);
	op_aggregator_stop(collector->aggregator, drain(collector));
}

bool op_collector_is_sampling(const struct op_collector *collector)
{
	return collector->sampler.enabled[OP_SAMPLE_RING];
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
	return (struct op_thread_meter){ &collector->sampler, start_thread, stop_thread,
					 forget_thread };
}

void op_collector_use_detours(struct op_collector *collector, struct op_detours *detours)
{
	collector->detours = detours;
}

static void follow_hotplug(struct op_collector *collector, uint64_t now)
{
	if (now < collector->hotplug_checked_at + HOTPLUG_INTERVAL)
		return;
	collector->hotplug_checked_at = now;
	if (op_sampler_follow_hotplug(&collector->sampler, collector->options.notices))
		handle_record(collector, &(struct op_record){ .kind = OP_RECORD_GAP, .time = now });
}

/* Adds the rings worth waking up for, and returns when to wake up anyway. */
static uint64_t watch_rings(struct op_collector *collector, uint64_t now)
{
	bool held_off = now < collector->tasks_held_off_until;
	bool is_paced = collector->pace_ns && collector->merger.saw_busy_ring;

	if (!collector->tracking)
		return OP_NO_DEADLINE;
	op_vector_push(&collector->polled, ((struct pollfd){ collector->uevent_fd, POLLIN, 0 }));
	op_vector_push(&collector->polled, ((struct pollfd){ collector->clock_fd, POLLIN, 0 }));
	op_each (feed, &collector->sampler.rings.feeds) {
		bool watched = !is_paced && (feed->role == OP_SAMPLE_RING || !held_off);

		op_vector_push(&collector->polled,
			       ((struct pollfd){ watched ? feed->fd : -1, POLLIN, 0 }));
	}
	if (is_paced)
		return collector->drained_at + collector->pace_ns;
	return OP_MIN(held_off ? collector->tasks_held_off_until : now + LONGEST_SLEEP,
		      op_aggregator_window_end(collector->aggregator));
}

static void sleep_until(struct op_collector *collector, uint64_t now, uint64_t wake_at)
{
	uint64_t wait = wake_at > now ? wake_at - now : 0;
	struct timespec timeout = op_ns_timespec(wait);

	ppoll(collector->polled.items, collector->polled.count,
	      wake_at == OP_NO_DEADLINE ? NULL : &timeout, NULL);
}

static void serve_rings(struct op_collector *collector, const struct pollfd *results)
{
	if ((results++)->revents && op_uevents_mention_modules(collector->uevent_fd))
		handle_record(collector, &(struct op_record){ .kind = OP_RECORD_MODULES });
	if ((results++)->revents)
		watch_clock(collector);

	uint64_t now = drain(collector);

	op_each (feed, &collector->sampler.rings.feeds) {
		if ((results++)->revents && feed->role == OP_TASK_RING)
			collector->tasks_held_off_until = now + TASK_HOLD_OFF;
	}
	op_aggregator_advance(collector->aggregator, now);
	follow_hotplug(collector, now);
	if (!op_coverage_meter_is_due(&collector->coverage, collector->options.plan, now))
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

		uint64_t wake_at = watch_rings(collector, now);

		sleep_until(collector, now, OP_MIN(wake_at, deadline));
		if (collector->tracking)
			serve_rings(collector, collector->polled.items + fd_count);
		ready = op_record_clock() >= deadline;
		for (size_t i = 0; i < fd_count; i++) {
			fds[i].revents = collector->polled.items[i].revents;
			ready = ready || fds[i].revents;
		}
	}
}

/* A daemon is dumped again and again, so this speaks only when the kernel's limit has moved. */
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

void op_collector_request(struct op_collector *collector, const struct op_recorder_request *request)
{
	uint64_t now = drain(collector);

	read_coverage(collector);
	op_aggregator_flush(collector->aggregator, now);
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
			return true;
		if (!op_event_is_cycles(*measured_by))
			continue;

		/* The share of the counted cycles that ended in a sample, of the time counted. */
		struct op_counter counter =
			op_sampler_read(&collector->sampler, OP_SAMPLE_RING, (int)i);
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
