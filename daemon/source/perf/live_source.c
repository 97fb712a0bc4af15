#include "daemon/source/perf/live_source.h"

#include "daemon/common/clock.h"
#include "daemon/source/capture/capture.h"
#include "daemon/source/capture/script_capture.h"
#include "daemon/source/perf/bpf.h"
#include "daemon/source/perf/uevents.h"
#include "libutil/units.h"

/* The rings are read at least this often, which bounds how stale /proc is when we need it. */
#define LONGEST_SLEEP OP_SECOND

/* After task records have woken us, further ones wait this long, since a wake-up costs CPU time. */
#define TASK_HOLD_OFF (20 * OP_MILLISECOND)

#define HOTPLUG_INTERVAL (2 * OP_SECOND)

/* One call of read_records. */
struct reading {
	struct op_live_source *live;
	op_record_handler *handle;
	void *context;
};

/* Hands on a record for the losses in this running total that have not been reported yet. */
static void pass_on_loss(const struct reading *reading, enum op_ring_role role, uint64_t total)
{
	struct op_loss_count *loss = &reading->live->losses[role];
	struct op_record record = {
		.kind = role == OP_SAMPLE_RING ? OP_RECORD_LOST_SAMPLES :
						 OP_RECORD_LOST_TASK_RECORDS,
		.lost = total - loss->passed_on,
	};

	if (total <= loss->passed_on)
		return;
	loss->passed_on = total;
	reading->handle(reading->context, &record);
}

static void count_loss(const struct reading *reading, enum op_ring_role role, uint64_t lost)
{
	struct op_loss_count *loss = &reading->live->losses[role];

	loss->in_records += lost;
	pass_on_loss(reading, role, loss->in_records);
}

static void pass_on_edited(const struct reading *reading, struct op_record record)
{
	struct op_live_source *live = reading->live;

	if (live->source.capture)
		record.sample.captured = op_capture_find(live->source.capture, &record);
	if (live->source.scripts && live->source.scripts->programs)
		record.sample.script = op_script_capture_find(live->source.scripts, &record);
	if (live->correct)
		live->correct(live->corrector_context, record.pid, &record.sample);
	reading->handle(reading->context, &record);
}

static void pass_on(void *context, const struct op_record *record)
{
	const struct reading *reading = context;

	if (record->kind == OP_RECORD_GAP)
		reading->live->knows_bpf_programs = false;

	if (record->kind == OP_RECORD_SAMPLE &&
	    (reading->live->correct || reading->live->has_captured))
		pass_on_edited(reading, *record);
	else if (record->kind == OP_RECORD_LOST_SAMPLES)
		count_loss(reading, OP_SAMPLE_RING, record->lost);
	else if (record->kind == OP_RECORD_LOST_TASK_RECORDS)
		count_loss(reading, OP_TASK_RING, record->lost);
	else
		reading->handle(reading->context, record);
}

/* The kernel writes PERF_RECORD_LOST only when another record follows, so read its totals too. */
static void read_loss_totals(const struct reading *reading)
{
	struct op_live_source *live = reading->live;

	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++)
		pass_on_loss(reading, role,
			     op_sampler_read(&live->sampler, role, OP_ALL_EVENTS).lost);
	if (!(live->sampler.plan->features & OP_FEATURE_LOST_COUNTS))
		op_notify(live->notices, OP_WARNING,
			  "a buffer filled up, and this kernel may not report all that was lost");
}

static void follow_hotplug(struct reading *reading, uint64_t now)
{
	struct op_live_source *live = reading->live;

	if (now < live->hotplug_checked_at + HOTPLUG_INTERVAL)
		return;
	live->hotplug_checked_at = now;

	/* What happened on a CPU before its events were reopened was not recorded. */
	if (op_sampler_follow_hotplug(&live->sampler, live->notices))
		pass_on(reading, &(struct op_record){ .kind = OP_RECORD_GAP, .time = now });
}

/* A list of BPF programs is only of use if records tell when they are unloaded. */
static void list_bpf_programs(const struct reading *reading)
{
	const struct op_plan *plan = reading->live->sampler.plan;

	if ((plan->features & OP_FEATURE_KERNEL_FUNCTIONS) && op_plan_samples_kernel(plan))
		op_bpf_list_programs(reading->handle, reading->context);
}

/* The kernel runs no BPF program inside certain others, and then drops the sample uncounted. */
static void tell_of_blind_spot(struct op_live_source *live)
{
	const struct op_plan *plan = live->sampler.plan;
	unsigned session = op_notices_session(live->notices);
	bool reads_deep_stacks =
		live->source.capture && op_capture_is_reading(live->source.capture);

	if (live->blind_spot_told_in_session == session || !op_plan_samples_kernel(plan) ||
	    !(reads_deep_stacks || plan->has_bpf_probes))
		return;
	live->blind_spot_told_in_session = session;
	op_notify(live->notices, OP_NOTE,
		  "%s are read with BPF. Meanwhile the kernel takes no samples in BPF programs on "
		  "kprobes and tracepoints, or in calls on BPF maps; --stack-size=32K "
		  "--runtimes=none avoids that",
		  reads_deep_stacks ? "deep stacks" : "script frames");
}

static void follow_capture(struct op_live_source *live)
{
	int wanted_fd = op_capture_wanted_fd(
		live->source.capture,
		op_script_capture_wanted_fd(live->source.scripts, OP_AT_SAMPLE));
	int code = op_sampler_attach(&live->sampler, wanted_fd);

	if (code)
		op_notify(live->notices, OP_WARNING,
			  "cannot attach BPF to the events (%s), so deep stacks are truncated and "
			  "script frames are unknown",
			  strerror(code));
	if (wanted_fd >= 0)
		tell_of_blind_spot(live);
	live->has_captured |= wanted_fd >= 0;
}

static uint64_t read_records(struct op_source *source, op_record_handler *handle, void *context)
{
	struct op_live_source *live = (struct op_live_source *)source;
	struct op_sampler *sampler = &live->sampler;
	struct reading reading = { live, handle, context };

	if (live->modules_changed)
		handle(context, &(struct op_record){ .kind = OP_RECORD_MODULES });
	live->modules_changed = false;

	live->read_at = op_record_clock();
	if (source->capture)
		op_capture_read(source->capture, live->read_at);
	if (source->scripts)
		op_script_capture_read(source->scripts, live->read_at);
	op_ring_merge_read(&live->merge, &sampler->rings.feeds, &sampler->layout, live->read_at,
			   pass_on, &reading);
	follow_capture(live);
	op_sampler_forget_closed_events(sampler);

	if (live->merge.saw_full_ring)
		read_loss_totals(&reading);
	live->merge.saw_full_ring = false;
	follow_hotplug(&reading, live->read_at);
	if (!live->knows_bpf_programs)
		list_bpf_programs(&reading);
	live->knows_bpf_programs = true;
	return live->read_at;
}

static struct op_event_time read_event_time(struct op_source *source, size_t event, uint64_t *as_of)
{
	const struct op_live_source *live = (struct op_live_source *)source;

	*as_of = live->read_at;
	return op_sampler_event_time(&live->sampler, event);
}

static uint64_t choose_pace(const struct op_sampler *sampler)
{
	uint64_t pace = op_ring_set_fill_time(&sampler->rings, sampler->plan) / 2;

	op_each (event, &sampler->plan->events) {
		if (!op_event_is_clock(event) && !event->frequency)
			return 0;
	}
	return pace <= TASK_HOLD_OFF ? pace : 0;
}

static void create_captures(struct op_live_source *live, const struct op_plan *plan)
{
	struct op_source *source = &live->source;
	uint64_t rate = op_expected_rate(plan);

	if (plan->may_capture)
		source->capture = op_capture_create(plan->stack_size, OP_SECOND / rate);
	if (op_plan_captures_scripts(plan))
		source->scripts = op_script_capture_create(
			plan->longest_chain, rate, live->sampler.rings.feeds.count / OP_RING_ROLES);
	if (source->capture && source->scripts && op_plan_follows_tasks(plan) &&
	    !live->sampler.is_by_thread)
		op_capture_keep_attached(source->capture);
	follow_capture(live);
}

int op_live_source_init(struct op_live_source *live, const struct op_plan *plan,
			enum op_sampling_start start, struct op_notices *notices,
			struct op_error *err)
{
	live->notices = notices;
	live->uevent_fd = -1;
	live->knows_bpf_programs = true; /* none are needed before tracking begins */
	if (op_sampler_init(&live->sampler, plan, start, notices, err) < 0)
		return -1;
	live->source = (struct op_source){
		.read = read_records,
		.event_time = read_event_time,
		.slack_ns = op_ring_set_fill_time(&live->sampler.rings, plan) / 3,
		.may_duplicate = live->sampler.may_duplicate,
		.has_outsiders = plan->samples_whole_cpus,
		.longest_chain = plan->longest_chain,
	};
	create_captures(live, plan);
	live->pace_ns = choose_pace(&live->sampler);
	return 0;
}

void op_live_source_deinit(struct op_live_source *live)
{
	op_sampler_deinit(&live->sampler);
	op_capture_destroy(live->source.capture);
	op_script_capture_destroy(live->source.scripts);
	op_ring_merge_deinit(&live->merge);
	op_close(&live->uevent_fd);
}

void op_live_source_watch_modules(struct op_live_source *live)
{
	live->uevent_fd = op_uevents_open();
}

void op_live_source_track(struct op_live_source *live)
{
	if (!live->sampler.enabled[OP_TASK_RING])
		op_sampler_enable(&live->sampler, OP_TASK_RING, true);
	op_sampler_follow_hotplug(&live->sampler, live->notices);
	live->hotplug_checked_at = op_record_clock();
	live->knows_bpf_programs = false;
}

/* The ring of script stacks wakes nobody. */
static uint64_t longest_sleep(const struct op_live_source *live)
{
	const struct op_script_capture *scripts = live->source.scripts;

	if (op_script_capture_wanted_fd(scripts, OP_AT_SAMPLE) < 0)
		return LONGEST_SLEEP;
	return OP_MIN(LONGEST_SLEEP, scripts->fill_time_ns / 2);
}

uint64_t op_live_source_prepare_poll(struct op_live_source *live, struct op_poll_list *polled,
				     uint64_t now)
{
	bool is_held_off = now < live->tasks_held_off_until;
	bool is_paced = live->pace_ns && live->merge.saw_busy_ring;

	op_vector_push(polled, ((struct pollfd){ live->uevent_fd, POLLIN, 0 }));
	op_each (feed, &live->sampler.rings.feeds) {
		bool is_watched = !is_paced && (feed->role == OP_SAMPLE_RING || !is_held_off);

		op_vector_push(polled, ((struct pollfd){ is_watched ? feed->fd : -1, POLLIN, 0 }));
	}
	if (is_paced)
		return live->read_at + live->pace_ns;
	return is_held_off ? live->tasks_held_off_until : now + longest_sleep(live);
}

void op_live_source_finish_poll(struct op_live_source *live, const struct pollfd *results)
{
	if ((results++)->revents)
		live->modules_changed |= op_uevents_mention_modules(live->uevent_fd);
	op_each (feed, &live->sampler.rings.feeds) {
		if ((results++)->revents && feed->role == OP_TASK_RING)
			live->tasks_held_off_until = op_record_clock() + TASK_HOLD_OFF;
	}
}
