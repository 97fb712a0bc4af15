#include "daemon/ocount/probe.h"

#include <inttypes.h>

#include "daemon/ocount/counters.h"
#include "daemon/source/perf/refusal.h"
#include "libop/event/trial.h"
#include "libutil/log.h"

#define HOW_TO_COUNT_KERNEL "run as root or run: sudo sysctl kernel.perf_event_paranoid=1"

enum { THIS_THREAD = 0, NO_SITE = -1 };

struct prober {
	const struct op_count_target *target;
	struct op_notices *notices;
	struct op_words user_only; /* the events that may count only user code */
};

static bool is_denial(int code)
{
	return code == EACCES || code == EPERM;
}

static int site_to_try(const struct op_count_target *target, const struct op_encoding *encoding)
{
	if (!op_count_target_is_cpus(target))
		return encoding->scope == OP_UNCORE ? NO_SITE : THIS_THREAD;
	op_each (cpu, &target->cpus) {
		if (encoding->scope == OP_ALL_CORES || op_cpu_list_contains(&encoding->cpus, *cpu))
			return *cpu;
	}
	return NO_SITE;
}

static int check_reach(const struct op_count_target *target, const struct op_event *event,
		       struct op_error *err)
{
	const struct op_encoding *first = &event->setup.encodings.items[0];

	op_each (encoding, &event->setup.encodings) {
		if (site_to_try(target, encoding) != NO_SITE)
			return 0;
	}
	if (!op_count_target_is_cpus(target))
		return op_fail(err,
			       "%s counts for a whole package and cannot tell tasks apart; use "
			       "--system-wide or --cpu-list",
			       event->setup.label);
	op_error_set(err, 0, "%s cannot be counted on these CPUs; use --system-wide",
		     event->setup.label);
	if (first->cpus.count)
		op_error_append(err, ", or list CPU %d", first->cpus.items[0]);
	return -1;
}

/* Returns 0 or an errno. */
static int try_encoding(const struct op_count_target *target, const struct op_event *event,
			const struct op_encoding *encoding)
{
	struct op_counter_set trial = { .per_cpu = op_count_target_is_cpus(target),
					.start = OP_START_AT_EXEC };
	auto_close int fd = op_counter_open(&trial, event, encoding, site_to_try(target, encoding));

	return fd < 0 ? errno : 0;
}

/* Returns 0 or an errno. Kinds of core that are not among the target's CPUs are skipped. */
static int try_encodings(const void *target, struct op_event *event)
{
	int code = ENOENT;

	op_each (encoding, &event->setup.encodings) {
		if (site_to_try(target, encoding) == NO_SITE)
			continue;
		code = try_encoding(target, event, encoding);
		if (code)
			break;
	}
	return code;
}

static int try_event(const struct op_count_target *target, struct op_event *event)
{
	return op_try_guest_filters(event, try_encodings, target);
}

/*
 * Returns 0 or an errno. Falls back on user code alone if kernel code is denied, and on both if the
 * PMU cannot exclude either.
 */
static int try_levels(const void *target, struct op_event *event)
{
	int code = try_event(target, event);

	if (is_denial(code) && event->kernel && event->user && !op_event_is_traced(event)) {
		event->kernel = false;
		code = try_event(target, event);
	}
	if (op_pmu_objects(code) && !(event->kernel && event->user)) {
		event->setup.counts_both_levels = true;
		code = try_event(target, event);
	}
	return code;
}

static int explain_failure(const struct op_count_target *target, struct op_event *event, int code,
			   struct op_error *err)
{
	struct op_target refused = { op_count_target_is_cpus(target) ? OP_TARGET_SYSTEM :
								       OP_TARGET_COMMAND,
				     .pid = 0 };

	if (target->tasks.count)
		refused = (struct op_target){ OP_TARGET_PROCESS, .pid = target->tasks.items[0] };
	event->kernel |= event->setup.counts_both_levels;
	op_explain_refusal("", code, event, refused, err);
	if (is_denial(code) && event->setup.counts_both_levels)
		return op_fail_within(err, "%s cannot be counted in user code alone",
				      event->setup.label);
	return -1;
}

static void give_notices(struct prober *prober, const struct op_event *event,
			 bool was_denied_kernel)
{
	const char *label = event->setup.label;
	bool per_cpu = op_count_target_is_cpus(prober->target);

	if (event->replaced_name)
		op_notify(prober->notices, OP_NOTE,
			  "this machine has no counter for %s; counting cpu-clock instead, in "
			  "nanoseconds%s",
			  event->replaced_name, per_cpu ? ", idle time included" : "");
	if (op_count_is_blind(event))
		op_notify(prober->notices, OP_WARNING,
			  "%s is not counted, because it happens only in the kernel; %s", label,
			  was_denied_kernel ? HOW_TO_COUNT_KERNEL : "set its kernel flag to 1");
	else if (was_denied_kernel && !op_count_ignores_levels(event))
		op_words_add(&prober->user_only, label);
	else if (!was_denied_kernel && op_count_ignores_levels(event) &&
		 !(event->kernel && event->user))
		op_notify(prober->notices, OP_WARNING,
			  "%s counts kernel and user code both: its counter cannot tell them apart",
			  label);
	if (op_event_misses_guests(event))
		op_notify(
			prober->notices, OP_NOTE,
			"%s is not counted inside virtual machines: the PMU is not available there",
			label);
	if (op_count_misses_cores(event))
		op_notify(prober->notices, OP_WARNING,
			  "%s is counted on only some kinds of core, and is not scaled to cover "
			  "the others",
			  label);
}

static void log_encodings(const struct op_event *event)
{
	op_each (encoding, &event->setup.encodings) {
		struct perf_event_attr attr = { 0 };

		op_event_fill_attr(event, encoding, &attr);
		op_debug("%s: %s%stype=%" PRIu32 " config=0x%" PRIx64 " config1=0x%" PRIx64
			 " config2=0x%" PRIx64 " exclude_kernel=%d exclude_user=%d",
			 event->setup.label, encoding->pmu, *encoding->pmu ? " " : "",
			 encoding->type, encoding->config[0], encoding->config[1],
			 encoding->config[2], (int)attr.exclude_kernel, (int)attr.exclude_user);
	}
}

static int probe_event(struct prober *prober, struct op_event *event, struct op_error *err)
{
	bool wanted_kernel = event->kernel;

	if (check_reach(prober->target, event, err) < 0)
		return -1;

	int code = op_try_kinds_of_core(event, try_levels, prober->target);

	if (op_means_no_counter(code) && op_event_is_cycles(event)) {
		op_event_replace_with_clock(event, 0);
		code = try_levels(prober->target, event);
	}
	log_encodings(event);
	if (code)
		return explain_failure(prober->target, event, code, err);
	give_notices(prober, event, wanted_kernel && !event->kernel);
	return 0;
}

int op_probe_counted_events(struct op_event_list *events, const struct op_count_target *target,
			    struct op_notices *notices, struct op_error *err)
{
	struct prober prober = { .target = target, .notices = notices };
	int result = 0;

	for (size_t i = 0; result == 0 && i < events->count; i++)
		result = probe_event(&prober, &events->items[i], err);
	if (result == 0 && prober.user_only.count) {
		auto_free char *labels = op_words_join(&prober.user_only, ", ");

		op_notify(notices, OP_WARNING,
			  "only user code is counted for %s, because kernel.perf_event_paranoid is "
			  "%d; to count the kernel too, " HOW_TO_COUNT_KERNEL,
			  labels, op_paranoia(""));
	}
	op_words_deinit(&prober.user_only);
	return result;
}
