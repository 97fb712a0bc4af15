#include "daemon/aggregate/aggregator.h"

#include "daemon/aggregate/branches.h"
#include "daemon/aggregate/contexts.h"
#include "daemon/aggregate/throttles.h"
#include "daemon/aggregate/wall.h"
#include "daemon/aggregate/window_clock.h"
#include "libutil/units.h"

/*
 * A window closes early when it has LARGE_WINDOW entries, stack nodes and links. If the sink cannot
 * take it, it grows to OP_LARGEST_WINDOW of each.
 */
enum { LARGE_WINDOW = 256 * 1024 };

/* Closing a window of wall time costs a few microseconds for each thread. */
#define WINDOW_FOR_EACH_THREAD OP_MILLISECOND

/* Samples go into the window in groups, so that the cache misses of their lookups overlap. */
enum { GROUP_SIZE = 32 };

struct op_aggregator {
	struct op_aggregator_options options;
	struct op_window_clock clock;
	struct op_contexts contexts;
	struct op_throttles throttles;
	struct op_totals totals; /* its ledger lacks the open window */
	struct op_event_time taken_times[OP_MAX_EVENTS]; /* by all closed windows */

	unsigned warned_in_session;
	char *mark; /* or NULL */

	/* The latest samples, which are in the window's ledger but not yet in its entries. */
	struct op_entry group[GROUP_SIZE];
	size_t group_count;

	struct op_wall_accounts *wall; /* NULL unless wall time is recorded */
	struct op_key_maker keys; /* has the open window */
};

static void open_window(struct op_aggregator *aggregator, uint64_t now)
{
	const struct op_batch_sink *sink = &aggregator->options.sink;

	aggregator->keys.batch = sink->new_batch(sink->context);
	aggregator->keys.window_serial++;
	op_window_set_mark(&aggregator->keys.batch->window, aggregator->mark ?: "");
	op_contexts_begin_window(&aggregator->contexts, &aggregator->keys.batch->window,
				 aggregator->keys.window_serial);
	op_aggregator_start(aggregator, now);
}

struct op_aggregator *op_aggregator_create(const struct op_aggregator_options *options)
{
	struct op_aggregator *aggregator = op_new(struct op_aggregator);
	const struct op_host *host = options->machine->options.host;

	aggregator->options = *options;
	aggregator->clock.host = host;
	aggregator->clock.length_ns = options->window_ns;
	aggregator->contexts.machine = options->machine;
	aggregator->contexts.separation = options->separation;
	aggregator->keys.machine = options->machine;
	if (options->wall_event)
		aggregator->wall = op_wall_accounts_create(options->wall_event, &aggregator->keys,
							   &aggregator->contexts);
	open_window(aggregator, host->now(host));
	return aggregator;
}

void op_aggregator_destroy(struct op_aggregator *aggregator)
{
	if (!aggregator)
		return;
	op_wall_accounts_destroy(aggregator->wall);
	op_batch_destroy(aggregator->keys.batch);
	op_contexts_deinit(&aggregator->contexts);
	op_throttles_deinit(&aggregator->throttles);
	free(aggregator->mark);
	free(aggregator);
}

void op_aggregator_start(struct op_aggregator *aggregator, uint64_t now)
{
	op_window_clock_open(&aggregator->clock, &aggregator->keys.batch->window, now);
}

/*
 * An event's times are read some while after a window's end, so the window takes only its share of
 * them and leaves the rest to the next. Otherwise a short last window would be scaled by the ratio
 * of its last few milliseconds, in which the event may have had a counter always or never.
 */
static struct op_event_time take_event_time(struct op_aggregator *aggregator, size_t event,
					    uint64_t start, uint64_t end)
{
	struct op_source *source = aggregator->options.source;
	struct op_event_time *taken = &aggregator->taken_times[event];
	uint64_t as_of;
	struct op_event_time total = source->event_time(source, event, &as_of);

	/* The totals go down when a CPU's events are reopened after hotplug. */
	if (total.enabled_ns < taken->enabled_ns || total.running_ns < taken->running_ns) {
		*taken = total;
		return (struct op_event_time){ 0 };
	}

	double share = as_of > end ? (double)(end - start) / (double)(as_of - start) : 1;
	uint64_t enabled_ns = (uint64_t)(share * (double)(total.enabled_ns - taken->enabled_ns));
	uint64_t running_ns = (uint64_t)(share * (double)(total.running_ns - taken->running_ns));

	taken->enabled_ns += enabled_ns;
	taken->running_ns += running_ns;
	return (struct op_event_time){ enabled_ns, OP_MIN(running_ns, enabled_ns) };
}

/* An event that had a counter for only a part of the window has its weights scaled up. */
static void allow_for_multiplexing(struct op_aggregator *aggregator, struct op_window *window,
				   uint64_t end)
{
	bool was_multiplexed = false;

	if (!aggregator->options.source->event_time)
		return;
	for (size_t event = 0; event < aggregator->options.event_count; event++) {
		struct op_event_time *spent = &window->event_times[event];

		*spent = take_event_time(aggregator, event, window->monotonic_start, end);
		aggregator->totals.times[event].enabled_ns += spent->enabled_ns;
		aggregator->totals.times[event].running_ns += spent->running_ns;
		was_multiplexed |= op_was_multiplexed(*spent);
	}
	if (was_multiplexed)
		op_window_scale_weights(window);
}

static void add_group(struct op_aggregator *aggregator)
{
	struct op_window *window = &aggregator->keys.batch->window;
	const struct op_entry *group = aggregator->group;

	for (size_t i = 0; i < aggregator->group_count; i++)
		op_table_fetch_item(&window->entries, &group[i].key);
	for (size_t i = 0; i < aggregator->group_count; i++) {
		struct op_entry *entry = op_table_get(&window->entries, &group[i].key);

		entry->count += group[i].count;
		entry->weight += group[i].weight;
	}
	aggregator->group_count = 0;
}

static void add_sample(struct op_aggregator *aggregator, const struct op_entry_key *key,
		       uint64_t weight)
{
	struct op_window *window = &aggregator->keys.batch->window;

	window->ledger.counts[OP_RECEIVED]++;
	window->ledger.counts[OP_STORED]++;
	op_table_fetch_slot(&window->entries, key);
	aggregator->group[aggregator->group_count++] = (struct op_entry){ *key, 1, weight };
	if (aggregator->group_count == GROUP_SIZE)
		add_group(aggregator);
}

void op_aggregator_flush(struct op_aggregator *aggregator, uint64_t now)
{
	const struct op_batch_sink *sink = &aggregator->options.sink;
	struct op_window *window = &aggregator->keys.batch->window;

	add_group(aggregator);
	now = OP_MAX(now, window->monotonic_start);
	op_window_clock_close(&aggregator->clock, window, now);
	allow_for_multiplexing(aggregator, window, now);
	op_contexts_end_window(&aggregator->contexts);
	op_ledger_add(&aggregator->totals.ledger, &window->ledger);
	sink->submit(sink->context, aggregator->keys.batch);
	open_window(aggregator, now);
}

void op_aggregator_set_mark(struct op_aggregator *aggregator, const char *mark)
{
	op_replace_string(&aggregator->mark, mark);
	op_window_set_mark(&aggregator->keys.batch->window, mark);
}

static size_t entry_count(const struct op_aggregator *aggregator)
{
	size_t pending = aggregator->wall ? op_wall_accounts_pending(aggregator->wall) : 0;

	return aggregator->keys.batch->window.entries.count + pending;
}

static bool is_large(const struct op_aggregator *aggregator)
{
	const struct op_window *window = &aggregator->keys.batch->window;

	return entry_count(aggregator) + window->nodes.count + window->links.count >= LARGE_WINDOW;
}

static bool has_clock_jumped(const struct op_aggregator *aggregator, uint64_t now)
{
	return op_window_clock_has_jumped(&aggregator->clock, &aggregator->keys.batch->window, now);
}

/* A window of wall time is closed by a census instead. */
static void close_window_if_due(struct op_aggregator *aggregator, uint64_t now)
{
	const struct op_batch_sink *sink = &aggregator->options.sink;
	struct op_window_clock *clock = &aggregator->clock;
	bool is_over = now >= clock->due_at;

	if (aggregator->wall || !(is_over || is_large(aggregator)))
		return;

	/* While the sink is behind, the window goes on. That costs time resolution, not samples. */
	if (sink->is_behind(sink->context)) {
		if (is_over)
			op_window_clock_extend(clock, now);
		return;
	}
	if (!is_over) {
		op_aggregator_flush(aggregator, now);
		return;
	}

	uint64_t last_boundary = now - (now - clock->due_at) % clock->length_ns;

	op_aggregator_flush(aggregator, clock->due_at);

	/* If whole windows have passed without a record, they are left out. */
	if (clock->due_at <= now)
		op_aggregator_start(aggregator, last_boundary);
}

void op_aggregator_advance(struct op_aggregator *aggregator, uint64_t now)
{
	close_window_if_due(aggregator, now);
	if (!aggregator->wall && has_clock_jumped(aggregator, now))
		op_aggregator_flush(aggregator, now);
}

bool op_aggregator_needs_census(struct op_aggregator *aggregator, uint64_t now)
{
	const struct op_batch_sink *sink = &aggregator->options.sink;

	if (!aggregator->wall || !(now >= aggregator->clock.due_at || is_large(aggregator) ||
				   has_clock_jumped(aggregator, now)))
		return false;
	if (!sink->is_behind(sink->context))
		return true;
	op_window_clock_extend(&aggregator->clock, now);
	return false;
}

void op_aggregator_end_wall_time(struct op_aggregator *aggregator)
{
	op_wall_accounts_close(aggregator->wall);
}

static uint64_t window_length_for(const struct op_aggregator *aggregator, size_t threads)
{
	static const unsigned factors[] = { 1, 2, 5, 10, 30, 60 };
	uint64_t length = 0;

	for (size_t i = 0; i < OP_COUNT_OF(factors) && length <= threads * WINDOW_FOR_EACH_THREAD;
	     i++)
		length = factors[i] * aggregator->options.window_ns;
	return aggregator->options.may_lengthen_windows ? length : aggregator->options.window_ns;
}

static void end_census(struct op_aggregator *aggregator, const struct op_record *record)
{
	size_t threads = op_wall_accounts_settle(aggregator->wall, record->time);

	aggregator->clock.length_ns = window_length_for(aggregator, threads);
	op_aggregator_flush(aggregator, record->census_began_at);
}

static void explain_unreadable_process(struct op_aggregator *aggregator)
{
	unsigned session = op_notices_session(aggregator->options.notices);

	if (aggregator->warned_in_session == session)
		return;
	aggregator->warned_in_session = session;
	op_notify(aggregator->options.notices, OP_WARNING,
		  "some processes do not let us read their mappings, so their samples go "
		  "under " OP_UNKNOWN_NAME
		  "; that takes root with all capabilities, or starting them later");
}

/* Does the accounting that stored and filtered samples share. Returns the sample's window. */
static struct op_window *receive(struct op_aggregator *aggregator,
				 const struct op_placed_sample *sample)
{
	const struct op_record *record = sample->record;
	const struct op_process *process = sample->task->process;

	close_window_if_due(aggregator, record->time);
	if (!process->is_idle)
		aggregator->totals.busy_weights[record->event] += record->sample.period;
	if (process->is_unreadable && record->sample.mode == OP_MODE_USER && !sample->place.mapping)
		explain_unreadable_process(aggregator);
	return &aggregator->keys.batch->window;
}

static void set_aside(struct op_window *window, enum op_ledger_item reason)
{
	window->ledger.counts[OP_RECEIVED]++;
	window->ledger.counts[reason]++;
}

void op_aggregator_count_filtered(struct op_aggregator *aggregator,
				  const struct op_placed_sample *sample)
{
	set_aside(receive(aggregator, sample), OP_FILTERED);
}

void op_aggregator_count(struct op_aggregator *aggregator, const struct op_placed_sample *sample,
			 const struct op_stack *stack)
{
	const struct op_record *record = sample->record;
	struct op_window *window = receive(aggregator, sample);

	if (entry_count(aggregator) >= OP_LARGEST_WINDOW) {
		set_aside(window, OP_DROPPED);
		return;
	}
	if (aggregator->wall) {
		op_wall_accounts_count(aggregator->wall, sample, stack);
		return;
	}

	struct op_entry_key key = op_key_of_sample(&aggregator->keys, sample, stack);

	key.context = op_contexts_of_sample(&aggregator->contexts, sample);
	add_sample(aggregator, &key, record->sample.period);
	if (record->sample.branches.count && !op_add_branches(&aggregator->keys, sample, &key))
		op_notify(aggregator->options.notices, OP_WARNING,
			  "some branch records were dropped, because writing had fallen behind");
	aggregator->totals.samples[record->event]++;
	aggregator->totals.weights[record->event] += record->sample.period;
}

static void explain_discarded_samples(const struct op_aggregator *aggregator)
{
	op_notify(aggregator->options.notices, OP_WARNING,
		  "some of the lost samples were discarded by the PMU's driver, as when two "
		  "precise events overflow at once; sample one precise event at a time");
}

void op_aggregator_note(struct op_aggregator *aggregator, const struct op_record *record,
			struct op_task *changed)
{
	struct op_ledger *ledger = &aggregator->keys.batch->window.ledger;

	op_contexts_task_changed(&aggregator->contexts, changed);
	switch (record->kind) {
	case OP_RECORD_FORK:
		aggregator->totals.new_tasks++;
		break;
	case OP_RECORD_EXEC:
		if (aggregator->wall)
			op_wall_accounts_forget_stacks(aggregator->wall, record->tid);
		break;
	case OP_RECORD_THREAD_TIMES:
		op_wall_accounts_update(aggregator->wall, record);
		break;
	case OP_RECORD_CENSUS_END:
		end_census(aggregator, record);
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
	default:
		break;
	}
}

uint64_t op_aggregator_window_end(const struct op_aggregator *aggregator)
{
	return aggregator->clock.due_at;
}

struct op_totals op_aggregator_totals(const struct op_aggregator *aggregator)
{
	struct op_totals totals = aggregator->totals;

	op_ledger_add(&totals.ledger, &aggregator->keys.batch->window.ledger);
	if (aggregator->wall)
		totals.samples[0] = totals.ledger.counts[OP_STORED];
	return totals;
}

void op_aggregator_clear_totals(struct op_aggregator *aggregator)
{
	aggregator->totals = (struct op_totals){ 0 };
}
