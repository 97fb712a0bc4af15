#include "pp/load/why_empty.h"

#include <inttypes.h>

#include "libop/session/read/diagnosis.h"
#include "libutil/units.h"

enum { NAMES_SHOWN = 8 };

static void append_some(const struct op_string_pool *names, const char *quote, struct op_error *err)
{
	for (uint32_t i = 0; i < OP_MIN(names->table.count, (size_t)NAMES_SHOWN); i++)
		op_error_append(err, "%s %s%s%s", i ? "," : "", quote,
				op_string_pool_text(names, i), quote);
	if (names->table.count > NAMES_SHOWN)
		op_error_append(err, " and %zu more", names->table.count - NAMES_SHOWN);
}

static int explain_no_match(const struct op_profile *profile, struct op_error *err)
{
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_string_pool *applications = &provenance->recorded_applications;
	const struct op_words *lists = provenance->spec->lists;
	unsigned separation = 0;
	bool has_wall_time = false;

	op_error_set(err, 0, "no samples match: the specification leaves out ");
	if (provenance->left_out == 1)
		op_error_append(err, "the only one");
	else
		op_error_append(err, "all %s", op_show_count(provenance->left_out).text);
	op_error_append(err, ". Recorded events:");
	op_each (event, &profile->events) {
		op_error_append(err, " %s:%" PRIu64, event->event.name, event->event.period);
		has_wall_time |= op_event_is_wall_time(&event->event);
	}
	if (!applications->table.count)
		return -1;
	op_error_append(err, ". Applications:");
	append_some(applications, "", err);

	op_each (recording, &provenance->recordings) {
		op_each (run, &recording->manifest->runs)
			separation |= run->separation;
	}
	if ((lists[OP_TAG_TID].count || lists[OP_TAG_TGID].count) &&
	    !(separation & (OP_SEPARATE_THREAD | OP_KEEP_THREADS)))
		op_error_append(err,
				". Threads were not kept apart; record with --separate-thread");
	if ((lists[OP_TAG_STATE].count || lists[OP_TAG_REASON].count) && !has_wall_time)
		op_error_append(err, ". Only running threads were sampled; record with --wall");
	if (lists[OP_TAG_CPU].count && !(separation & OP_SEPARATE_CPU))
		op_error_append(err, ". CPUs were not kept apart; record with --separate-cpu");
	return -1;
}

static int explain_no_window(const struct op_profile *profile, struct op_error *err)
{
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_spec *spec = provenance->spec;
	uint64_t first = provenance->recorded_start_ns;
	uint64_t last = provenance->recorded_end_ns;

	op_error_set(err, 0, "no samples");
	if (spec->since_ns)
		op_error_append(err, " since %s", op_show_date(spec->since_ns).text);
	if (spec->until_ns)
		op_error_append(err, " until %s", op_show_date(spec->until_ns).text);
	if (last)
		op_error_append(err, "; the recording runs from %s to %s", op_show_date(first).text,
				op_show_date(last).text);
	return -1;
}

static int explain_no_mark(const struct op_string_pool *marks, struct op_error *err)
{
	if (!marks->table.count)
		return op_fail(err, "no samples match: none of them has a mark, which operf "
				    "--mark=TEXT sets while operf records");
	op_error_set(err, 0, "no samples have such a mark. Marks with samples:");
	append_some(marks, "\"", err);
	return -1;
}

int op_explain_empty_profile(const struct op_profile *profile, struct op_error *err)
{
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_recording *recording = &provenance->recordings.items[0];
	const struct op_manifest *manifest = recording->manifest;
	uint64_t idle = 0;

	op_each (event, &profile->events)
		idle += event->idle.count;
	if (idle == 1)
		return op_fail(err, "no samples to show: the only one was taken on an idle CPU");
	if (idle)
		return op_fail(err,
			       "no samples to show: all %s were taken while the CPUs were idle",
			       op_show_count(idle).text);
	if (!provenance->window_count && !provenance->unreadable &&
	    op_spec_has_marks(provenance->spec))
		return explain_no_mark(&provenance->recorded_marks, err);
	if (!provenance->window_count && !provenance->unreadable &&
	    op_spec_has_times(provenance->spec))
		return explain_no_window(profile, err);
	if (provenance->left_out)
		return explain_no_match(profile, err);
	if (provenance->ledger.counts[OP_UNWRITTEN])
		return op_fail(
			err,
			"no samples could be stored in %s; check that its disk has room and works",
			recording->path);
	if (provenance->unreadable || op_ledger_missing(&provenance->ledger) ||
	    !manifest->runs.count)
		return op_fail(err, "no samples are left in %s; record it again", recording->path);

	const struct op_run *run = op_manifest_last_run(manifest);

	if (!run->end_ns && recording->is_live)
		return op_fail(
			err,
			"no samples in %s yet: it is written every %s while sampling runs, and "
			"at opcontrol --dump",
			recording->path, op_show_time(run->window_ns).text);
	if (!run->end_ns)
		return op_fail(err,
			       "no samples in %s: the collector was killed before it wrote any",
			       recording->path);

	op_each (notice, &run->notices) {
		if (notice->level == OP_REASON)
			return op_fail(err, "no samples in %s (%s), for the reason above",
				       recording->path, run->command_line);
	}

	uint64_t target_cpu_ns = run->target == OP_TARGET_COMMAND ? run->command_cpu_ns : 0;
	auto_free char *reason = op_explain_no_samples(&run->events, run->end_ns - run->start_ns,
						       target_cpu_ns, &provenance->ledger);

	return op_fail(err, "no samples in %s (%s): %s", recording->path, run->command_line,
		       reason);
}
