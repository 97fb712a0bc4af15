#include "daemon/aggregate/aggregator.h"

#include <fnmatch.h>

#include "daemon/aggregate/contexts.h"
#include "daemon/aggregate/throttles.h"
#include "daemon/machine/images/jit_files.h"
#include "daemon/machine/kernel/kernel_code.h"
#include "daemon/machine/tasks/jit_advice.h"
#include "daemon/machine/tasks/scan.h"
#include "daemon/stacks/walker.h"
#include "libutil/log.h"
#include "libutil/units.h"

#define SMALLEST_CLOCK_JUMP (250 * OP_MILLISECOND)
#define SWEEP_INTERVAL (500 * OP_MILLISECOND)

/* A window closes early at the first size. If it cannot, it takes no more stacks, or samples. */
enum { LARGE_WINDOW = 256 * 1024, LARGEST_WINDOW = 1024 * 1024 };

struct op_aggregator {
	struct op_aggregator_options options;
	struct op_tasks tasks;
	struct op_contexts contexts;
	struct op_kernel_code kernel;
	struct op_walker *walker; /* NULL without stacks */
	struct op_live_image *unknown;
	struct op_live_image *guest;
	struct op_throttles throttles;
	struct op_totals totals; /* its ledger lacks the open window */
	struct op_event_time measured[OP_MAX_EVENTS]; /* when the open window began */
	uint64_t swept_at;

	struct op_batch *batch;
	struct op_node nodes[OP_MAX_FRAMES]; /* of the sample in hand */
	uint32_t node_hashes[OP_MAX_FRAMES];
	uint64_t window_serial;
	uint64_t unreadable_in_window;
	uint64_t window_end; /* on the records' clock */
};

static uint64_t wall_time(const struct op_aggregator *aggregator, uint64_t time)
{
	const struct op_aggregator_options *options = &aggregator->options;

	return options->wall_time ? options->wall_time(options->context, time) :
				    op_record_wall_time(time);
}

/* Two readings of the clocks differ a little, and a window must not start just before its time. */
static uint64_t snap_to_boundary(const struct op_aggregator *aggregator, uint64_t wall)
{
	uint64_t past = (wall + OP_MILLISECOND) % aggregator->options.window_ns;

	return past < 2 * OP_MILLISECOND ? wall + OP_MILLISECOND - past : wall;
}

static void schedule_window_end(struct op_aggregator *aggregator, uint64_t now)
{
	uint64_t length = aggregator->options.window_ns;
	uint64_t wall = wall_time(aggregator, now);

	aggregator->window_end =
		now + (snap_to_boundary(aggregator, wall) / length + 1) * length - wall;
}

static void open_window(struct op_aggregator *aggregator, uint64_t now)
{
	aggregator->batch->window.monotonic_start = now;
	aggregator->batch->window.start_ns =
		snap_to_boundary(aggregator, wall_time(aggregator, now));
	schedule_window_end(aggregator, now);
}

/* It was set, or the machine slept: what comes now belongs to another time. */
static bool has_clock_jumped(const struct op_aggregator *aggregator, uint64_t now)
{
	const struct op_window *window = &aggregator->batch->window;
	uint64_t length = now - OP_MIN(now, window->monotonic_start);
	uint64_t expected = window->start_ns + length;
	uint64_t wall = wall_time(aggregator, window->monotonic_start + length);

	return OP_MAX(wall, expected) - OP_MIN(wall, expected) > SMALLEST_CLOCK_JUMP;
}

static void begin_batch(struct op_aggregator *aggregator)
{
	aggregator->batch = op_recorder_new_batch(aggregator->options.recorder);
	aggregator->window_serial++;
	op_contexts_begin_window(&aggregator->contexts, &aggregator->batch->window,
				 aggregator->window_serial);
}

static void allow_for_multiplexing(struct op_aggregator *aggregator, struct op_window *window)
{
	const struct op_aggregator_options *options = &aggregator->options;
	bool was_multiplexed = false;

	for (size_t event = 0; options->measure && event < options->events->count; event++) {
		struct op_event_time before = aggregator->measured[event];
		struct op_event_time now = options->measure(options->context, event);
		struct op_event_time *spent = &window->event_times[event];

		aggregator->measured[event] = now;

		/* The times fall when a CPU's events are reopened. */
		if (now.enabled_ns < before.enabled_ns || now.running_ns < before.running_ns)
			continue;
		spent->enabled_ns = now.enabled_ns - before.enabled_ns;
		spent->running_ns = OP_MIN(now.running_ns - before.running_ns, spent->enabled_ns);
		aggregator->totals.times[event].enabled_ns += spent->enabled_ns;
		aggregator->totals.times[event].running_ns += spent->running_ns;
		was_multiplexed |= op_was_multiplexed(*spent);
	}
	if (was_multiplexed)
		op_window_scale_weights(window);
}

void op_aggregator_flush(struct op_aggregator *aggregator, uint64_t now)
{
	struct op_window *window = &aggregator->batch->window;

	now = OP_MAX(now, window->monotonic_start);
	window->end_ns = OP_MAX(
		window->start_ns,
		snap_to_boundary(aggregator, window->start_ns + (now - window->monotonic_start)));
	allow_for_multiplexing(aggregator, window);
	op_contexts_end_window(&aggregator->contexts);
	op_ledger_add(&aggregator->totals.ledger, &window->ledger);
	op_recorder_submit(aggregator->options.recorder, aggregator->batch);
	begin_batch(aggregator);
	open_window(aggregator, now);
}

/* While the recorder is behind, the window just goes on: that costs time resolution, no samples. */
static void close_window_if_due(struct op_aggregator *aggregator, uint64_t now)
{
	bool is_over = now >= aggregator->window_end;

	if (!is_over &&
	    aggregator->batch->window.entries.count + aggregator->batch->window.nodes.count <
		    LARGE_WINDOW)
		return;
	if (op_recorder_is_behind(aggregator->options.recorder)) {
		if (is_over)
			schedule_window_end(aggregator, now);
		return;
	}

	uint64_t length = aggregator->options.window_ns;
	uint64_t last_boundary = now - (now - aggregator->window_end) % length;

	op_aggregator_flush(aggregator, is_over ? aggregator->window_end : now);
	if (is_over && aggregator->window_end <= now)
		open_window(aggregator, last_boundary);
}

struct op_aggregator *op_aggregator_create(const struct op_aggregator_options *options,
					   struct op_error *err)
{
	struct op_image_table *images = op_image_table_create(options->root, err);

	if (!images) {
		op_live_image_release(options->kernel.image);
		return NULL;
	}

	struct op_aggregator *aggregator = op_new(struct op_aggregator);

	aggregator->options = *options;
	aggregator->tasks = (struct op_tasks){ .root = options->root, .images = images };
	op_contexts_init(&aggregator->contexts, options->root, options->separation);
	aggregator->unknown = op_live_image_named(OP_IMAGE_UNKNOWN, OP_UNKNOWN_NAME);
	aggregator->guest = op_live_image_named(OP_IMAGE_UNKNOWN, "[guest]");
	op_kernel_code_init(&aggregator->kernel, options->root, options->kernel, options->recorder);
	begin_batch(aggregator);
	open_window(aggregator, op_record_clock());
	if (!options->longest_chain)
		return aggregator;

	aggregator->walker = op_new(struct op_walker);
	aggregator->walker->kernel = &aggregator->kernel;
	aggregator->walker->longest_chain = options->longest_chain;
	aggregator->walker->tables =
		op_unwind_tables_create(options->root, options->ring_span_ns, err);
	if (!aggregator->walker->tables)
		op_aggregator_destroy(op_take(&aggregator));
	return aggregator;
}

void op_aggregator_destroy(struct op_aggregator *aggregator)
{
	if (!aggregator)
		return;
	if (aggregator->walker)
		op_unwind_tables_destroy(aggregator->walker->tables);
	free(aggregator->walker);
	op_batch_destroy(aggregator->batch);
	op_tasks_deinit(&aggregator->tasks);
	op_image_table_destroy(aggregator->tasks.images);
	op_contexts_deinit(&aggregator->contexts);
	op_kernel_code_deinit(&aggregator->kernel);
	op_live_image_release(aggregator->unknown);
	op_live_image_release(aggregator->guest);
	op_throttles_deinit(&aggregator->throttles);
	free(aggregator);
}

void op_aggregator_start(struct op_aggregator *aggregator, uint64_t now)
{
	struct op_tasks *tasks = &aggregator->tasks;
	pid_t pid = aggregator->options.pid;

	op_kernel_code_forget_functions(&aggregator->kernel);
	op_kernel_code_check_modules(&aggregator->kernel);
	if (aggregator->options.target == OP_TARGET_SYSTEM)
		op_scan_system(tasks, OP_SCAN_AT_START);
	else if (aggregator->options.target == OP_TARGET_PROCESS)
		op_scan_process(tasks, pid, OP_SCAN_AT_START);
	else /* Its first samples can precede the record of its exec. They are not ours. */
		op_tasks_put(tasks, op_process_create(pid, NULL), pid, "[exec]");

	open_window(aggregator, now);
}

void op_aggregator_stop(struct op_aggregator *aggregator, uint64_t now)
{
	op_aggregator_flush(aggregator, now);
	op_tasks_deinit(&aggregator->tasks);
}

static struct op_place find_user_place(struct op_aggregator *aggregator, struct op_process *process,
				       uint64_t address, uint64_t time)
{
	struct op_place place = op_process_find(process, address, time, NULL);

	/* Once in each window, since a new session starts without the old one's notices. */
	if (!place.mapping && process->is_unreadable &&
	    aggregator->unreadable_in_window != aggregator->window_serial) {
		aggregator->unreadable_in_window = aggregator->window_serial;
		op_notify(aggregator->options.notices, OP_WARNING,
			  "some processes do not let us read their mappings, so their samples go "
			  "under " OP_UNKNOWN_NAME
			  "; that takes root with all capabilities, or starting them later");
	}
	return place.mapping ? place : (struct op_place){ aggregator->unknown, address, NULL };
}

static struct op_place find_place(struct op_aggregator *aggregator, struct op_task *task,
				  const struct op_record *record)
{
	const struct op_sample *sample = &record->sample;

	if (sample->mode == OP_MODE_USER)
		return find_user_place(aggregator, task->process, sample->address, record->time);
	if (sample->mode == OP_MODE_KERNEL)
		return op_kernel_code_find(&aggregator->kernel, sample->address, record->time);
	return (struct op_place){ sample->mode == OP_MODE_GUEST ? aggregator->guest :
								  aggregator->unknown,
				  0, NULL };
}

/* The image's id in the open window. Its first sample there has it kept, if it is not yet. */
static uint32_t window_image(struct op_aggregator *aggregator, const struct op_task *task,
			     const struct op_place *place)
{
	struct op_live_image *image = place->image;

	if (image->window_serial == aggregator->window_serial)
		return image->window_image;

	image->window_serial = aggregator->window_serial;
	image->window_image = (uint32_t)aggregator->batch->images.count;
	op_vector_push(&aggregator->batch->images, op_live_image_hold(image));
	if (place->mapping && image->keep_state == OP_KEEP_WANTED) {
		struct op_image_user user = op_task_as_user(task, place->mapping);

		if (image->jit)
			image->advice = op_jit_advice(task->process->space);
		op_recorder_keep(aggregator->options.recorder, image, &user);
	}
	return image->window_image;
}

static bool matches_filter(const struct op_words *globs, const char *path, signed char *verdict)
{
	if (!*verdict && path) {
		*verdict = -1;
		op_each (glob, globs) {
			if (strcmp(*glob, path) == 0 || fnmatch(*glob, path, 0) == 0)
				*verdict = 1;
		}
	}
	return *verdict > 0;
}

static bool passes_filter(const struct op_aggregator *aggregator, struct op_process *process,
			  struct op_live_image *image)
{
	const struct op_words *globs = aggregator->options.image_filter;

	return !globs || !globs->count ||
	       matches_filter(globs, image->path, &image->passes_filter) ||
	       matches_filter(globs, process->application, &process->passes_filter);
}

/* Of the copies of an event that a thread has on a CPU, the first to speak is the one heard. */
static bool is_duplicate(struct op_task *task, const struct op_record *record)
{
	size_t slot = (size_t)record->cpu * OP_MAX_EVENTS + record->event;

	while (task->sources.count <= slot)
		op_vector_push(&task->sources, 0);
	if (!task->sources.items[slot])
		task->sources.items[slot] = record->sample.source;
	return task->sources.items[slot] != record->sample.source;
}

/* Where the PMU cannot leave kernel or user code out, it is done here. */
static bool is_at_unwanted_level(const struct op_aggregator *aggregator,
				 const struct op_record *record)
{
	const struct op_event *event = &aggregator->options.events->items[record->event];

	return event->setup.counts_both_levels &&
	       !(record->sample.mode == OP_MODE_USER ? event->user : event->kernel);
}

static void set_aside(struct op_window *window, enum op_ledger_item reason)
{
	window->ledger.counts[OP_RECEIVED]++;
	window->ledger.counts[reason]++;
}

static uint32_t moment_in(const struct op_window *window, uint64_t time)
{
	uint64_t moment = (time - window->monotonic_start) / OP_MILLISECOND + 1;

	return moment <= OP_LAST_MOMENT ? (uint32_t)moment : 0;
}

/* Returns the id of the sample's callers. Under overload, they are the first thing to go. */
static uint32_t add_stack(struct op_aggregator *aggregator, const struct op_task *task,
			  const struct op_record *record, bool *has_dump)
{
	struct op_window *window = &aggregator->batch->window;
	struct op_walker *walker = aggregator->walker;

	if (record->sample.is_urgent || window->nodes.count >= LARGEST_WINDOW)
		return OP_ROOT_SKIPPED;

	bool is_precise = aggregator->options.events->items[record->event].setup.precise;
	enum op_stack_root root = op_walk_stack(walker, task, record, is_precise);

	for (size_t depth = 0; depth < walker->frame_count; depth++) {
		const struct op_frame *frame = &walker->frames[walker->frame_count - 1 - depth];

		aggregator->nodes[depth] =
			(struct op_node){ frame->place.offset, 0,
					  window_image(aggregator, task, &frame->place),
					  frame->is_return_address };
		*has_dump |= frame->place.image->jit && op_jit_image_has_dump(frame->place.image);
	}
	return op_window_add_stack(window, root, aggregator->nodes, walker->frame_count,
				   aggregator->node_hashes);
}

static void add_sample(struct op_aggregator *aggregator, const struct op_record *record)
{
	close_window_if_due(aggregator, record->time);

	struct op_window *window = &aggregator->batch->window;
	struct op_task *task =
		op_tasks_get(&aggregator->tasks, record->pid, record->tid, record->time);
	struct op_place place = find_place(aggregator, task, record);

	if (!task->process->is_idle)
		aggregator->totals.busy_weights[record->event] += record->sample.period;
	if ((aggregator->options.may_duplicate && is_duplicate(task, record)) ||
	    is_at_unwanted_level(aggregator, record) ||
	    !passes_filter(aggregator, task->process, place.image)) {
		set_aside(window, OP_FILTERED);
		return;
	}
	if (window->entries.count >= LARGEST_WINDOW) {
		set_aside(window, OP_DROPPED);
		return;
	}

	/* The stack comes first: keeping an image closes the file that its table is read from. */
	bool has_dump = op_jit_image_has_dump(place.image);
	uint32_t caller =
		aggregator->walker ? add_stack(aggregator, task, record, &has_dump) : OP_NO_STACK;
	struct op_entry_key key = {
		.offset = place.offset,
		.image = window_image(aggregator, task, &place),
		.caller = caller,
		.context = op_contexts_of_sample(&aggregator->contexts, task, record),
		.event = record->event,
		.moment = has_dump ? moment_in(window, record->time) : 0,
	};

	op_window_add_samples(window, &key, 1, record->sample.period);
	aggregator->totals.samples[record->event]++;
	aggregator->totals.weights[record->event] += record->sample.period;
}

/* A runtime's last words are read at once, before anything tidies them away. */
static void apply_task_record(struct op_aggregator *aggregator, const struct op_record *record)
{
	struct op_task *task = op_tasks_apply(&aggregator->tasks, record);
	struct op_live_image *code =
		task && !task->process->living_threads ? task->process->anonymous : NULL;

	aggregator->totals.new_tasks += record->kind == OP_RECORD_FORK;
	op_contexts_task_changed(&aggregator->contexts, task);
	if (!code || record->kind != OP_RECORD_EXIT || code->keep_state == OP_KEEP_WANTED)
		return;
	code->has_ended = true;
	op_recorder_keep(aggregator->options.recorder, code,
			 &(struct op_image_user){ .pid = record->pid, .tid = record->tid });
}

static void recover_from_gap(struct op_aggregator *aggregator)
{
	op_kernel_code_forget_functions(&aggregator->kernel);
	op_debug("task records may be missing; reading /proc again");
	if (aggregator->options.target == OP_TARGET_SYSTEM)
		op_scan_system(&aggregator->tasks, OP_SCAN_AFTER_GAP);
	else
		op_scan_known_processes(&aggregator->tasks, OP_SCAN_AFTER_GAP);
}

static void explain_discarded_samples(const struct op_aggregator *aggregator)
{
	op_notify(aggregator->options.notices, OP_WARNING,
		  "some of the lost samples were discarded by the PMU's driver, as when two "
		  "precise events overflow at once; sample one precise event at a time");
}

void op_aggregator_handle(void *context, const struct op_record *record)
{
	struct op_aggregator *aggregator = context;
	struct op_ledger *ledger = &aggregator->batch->window.ledger;

	switch (record->kind) {
	case OP_RECORD_SAMPLE:
		add_sample(aggregator, record);
		break;
	case OP_RECORD_CGROUP:
		op_cgroups_add(&aggregator->contexts.cgroups, record->cgroup.id,
			       record->cgroup.path);
		break;
	case OP_RECORD_THROTTLE:
	case OP_RECORD_UNTHROTTLE:
		aggregator->totals.throttled_ns[record->event] +=
			op_throttles_track(&aggregator->throttles, record, ledger);
		break;
	case OP_RECORD_LOST_SAMPLES:
		ledger->counts[OP_LOST] += record->lost;
		break;
	case OP_RECORD_DISCARDED_SAMPLES:
		ledger->counts[OP_LOST] += record->lost;
		explain_discarded_samples(aggregator);
		break;
	case OP_RECORD_LOST_TASK_RECORDS:
		ledger->counts[OP_LOST_TASK_RECORDS] += record->lost;
		break;
	case OP_RECORD_GAP:
		recover_from_gap(aggregator);
		break;
	case OP_RECORD_KERNEL_FUNCTION:
		op_kernel_code_apply(&aggregator->kernel, &record->mapping);
		break;
	case OP_RECORD_UNLISTED_FUNCTIONS:
		op_kernel_code_expect_unlisted(&aggregator->kernel);
		break;
	case OP_RECORD_MODULES:
		op_kernel_code_check_modules(&aggregator->kernel);
		break;
	default:
		apply_task_record(aggregator, record);
	}
}

void op_aggregator_advance(struct op_aggregator *aggregator, uint64_t now)
{
	close_window_if_due(aggregator, now);
	if (has_clock_jumped(aggregator, now))
		op_aggregator_flush(aggregator, now);
	if (now - aggregator->swept_at < SWEEP_INTERVAL)
		return;
	aggregator->swept_at = now;
	op_tasks_sweep(&aggregator->tasks, now);
	if (aggregator->walker)
		op_unwind_tables_sweep(aggregator->walker->tables, now);
	op_image_table_sweep(aggregator->tasks.images, now);
	op_cgroups_prune(&aggregator->contexts.cgroups);
}

uint64_t op_aggregator_window_end(const struct op_aggregator *aggregator)
{
	return aggregator->window_end;
}

struct op_totals op_aggregator_totals(const struct op_aggregator *aggregator)
{
	struct op_totals totals = aggregator->totals;

	op_ledger_add(&totals.ledger, &aggregator->batch->window.ledger);
	return totals;
}

void op_aggregator_clear_totals(struct op_aggregator *aggregator)
{
	aggregator->totals = (struct op_totals){ 0 };
}
