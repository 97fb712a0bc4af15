#include "pp/source/segments/read_runs.h"

uint32_t op_intern_run(struct op_provenance *provenance, uint32_t recording, uint32_t number)
{
	struct op_read_run_key key = { recording, number };

	return op_table_intern(&provenance->runs, &key);
}

size_t op_count_selected_events(const struct op_run *run, const struct op_spec *spec)
{
	size_t count = 0;

	op_each (event, &run->events)
		count += op_spec_allows_event(spec, event);
	return op_spec_allows_host(spec, run->host) ? count : 0;
}

void op_read_run_add_window(struct op_read_run *run, const struct op_window_info *window)
{
	run->start_ns = run->end_ns ? OP_MIN(run->start_ns, window->start_ns) : window->start_ns;
	run->end_ns = OP_MAX(run->end_ns, window->end_ns);
	run->length_ns += window->end_ns - window->start_ns;
}

/* Less than a window may be the time that the collector took to start or to stop. */
static uint64_t in_whole_windows(const struct op_run *run, uint64_t from, uint64_t to)
{
	return to > from && run->window_ns ? (to - from) / run->window_ns * run->window_ns : 0;
}

/*
 * A window without samples is not stored. For a process that is a time in which it did not run. A
 * whole system always has samples, so there it is a time in which sampling was stopped.
 */
static void add_silence(struct op_read_run *read, const struct op_run *run,
			const struct op_spec *spec)
{
	uint64_t from = OP_MAX(run->start_ns, spec->since_ns);
	uint64_t to = OP_MIN(run->end_ns, spec->until_ns ?: UINT64_MAX);
	uint64_t span = read->end_ns - read->start_ns;

	if (!read->end_ns)
		read->start_ns = read->end_ns = from;
	read->silent_ns = span - OP_MIN(span, read->length_ns) +
			  in_whole_windows(run, from, read->start_ns) +
			  in_whole_windows(run, read->end_ns, to);
	read->counts_silence = run->target != OP_TARGET_SYSTEM;
	if (read->counts_silence)
		read->length_ns += read->silent_ns;
}

void op_finish_runs(struct op_provenance *provenance, uint32_t recording,
		    const struct op_open_session *session, const struct op_spec *spec)
{
	op_each (run, &session->manifest.runs) {
		struct op_read_run_key key = { recording, run->number };

		/* A command that was too quick for a sample is a run all the same. */
		if (!op_spec_has_times(spec) && run->end_ns && op_count_selected_events(run, spec))
			op_intern_run(provenance, recording, run->number);

		struct op_read_run *read = op_table_find(&provenance->runs, &key);

		if (!read)
			continue;
		read->selected_events = op_count_selected_events(run, spec);
		read->has_command = run->target == OP_TARGET_COMMAND || run->command_cpu_ns;

		/* Its times are only those of its files. */
		if (session->format->foreign_writer)
			read->length_ns = 0;
		else
			add_silence(read, run, spec);
	}
}
