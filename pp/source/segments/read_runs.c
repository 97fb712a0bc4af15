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

void op_note_mark(struct op_provenance *provenance, const struct op_window_info *window,
		  bool is_selected)
{
	const char *text = *window->mark ?
				   op_string_pool_keep(&provenance->recorded_marks, window->mark) :
				   NULL;

	if (!text || !is_selected)
		return;

	size_t count = provenance->marks.count;
	struct op_marked_span *last = count ? &provenance->marks.items[count - 1] : NULL;

	if (!count || last->text != text || last->last_sequence + 1 != window->first_sequence) {
		last = op_vector_add(&provenance->marks);
		*last = (struct op_marked_span){ text, .start_ns = window->start_ns };
	}
	last->end_ns = window->end_ns;
	last->last_sequence = window->last_sequence;
}

static uint64_t next_boundary(const struct op_run *run, uint64_t time)
{
	return time + (run->window_ns - time % run->window_ns) % run->window_ns;
}

/*
 * Windows begin and end on multiples of their length, except where sampling began or ended. Time
 * beyond such an unaligned edge is the collector's start-up or shutdown, and is not counted.
 */
static uint64_t silence_beside(const struct op_run *run, uint64_t edge, uint64_t from, uint64_t to)
{
	return edge % run->window_ns == 0 && to > from ? to - from : 0;
}

/*
 * Windows without samples are not stored. For a process, such a silence means that it did not run.
 * A whole system always has samples, so there it means that sampling was stopped.
 */
static void add_silence(struct op_read_run *read, const struct op_run *run, uint64_t kept_from,
			const struct op_spec *spec)
{
	uint64_t from =
		OP_MAX(run->start_ns, next_boundary(run, OP_MAX(spec->since_ns, kept_from)));
	uint64_t to = OP_MIN(run->end_ns,
			     spec->until_ns ? next_boundary(run, spec->until_ns) : UINT64_MAX);
	uint64_t span = read->end_ns - read->start_ns;

	read->silent_ns = span - OP_MIN(span, read->length_ns);
	if (read->end_ns)
		read->silent_ns += silence_beside(run, read->start_ns, from, read->start_ns) +
				   silence_beside(run, read->end_ns, read->end_ns, to);
	else
		read->silent_ns = to - OP_MIN(from, to);
	read->counts_silence = run->target != OP_TARGET_SYSTEM;
	if (read->counts_silence)
		read->length_ns += read->silent_ns;
}

/* A command that only sleeps, such as in "operf -s sleep 10", serves as a timer. */
static enum op_run_kind kind_of(const struct op_run *run, uint64_t kept_from)
{
	bool is_timed =
		run->target != OP_TARGET_COMMAND &&
		run->command_cpu_ns <= (run->end_ns - OP_MIN(run->end_ns, run->start_ns)) / 50;

	if (is_timed)
		return OP_RUN_OF_A_SPAN;
	return run->command_cpu_ns && kept_from <= run->start_ns ? OP_RUN_OF_A_COMMAND :
								   OP_RUN_OF_A_PART;
}

static bool has_notice(const struct op_run *run, const char *beginning)
{
	op_each (notice, &run->notices) {
		if (op_after_prefix(notice->text, beginning))
			return true;
	}
	return false;
}

void op_finish_runs(struct op_provenance *provenance, uint32_t recording,
		    const struct op_open_session *session, const struct op_spec *spec)
{
	uint64_t kept_from = session->manifest.dropped_until_ns;

	op_each (run, &session->manifest.runs) {
		struct op_read_run_key key = { recording, run->number };

		/* A command that was too quick for a sample is a run all the same. */
		if (!op_spec_has_times(spec) && !op_spec_has_marks(spec) &&
		    run->end_ns > kept_from && op_count_selected_events(run, spec))
			op_intern_run(provenance, recording, run->number);

		struct op_read_run *read = op_table_find(&provenance->runs, &key);

		if (!read)
			continue;
		read->selected_events = op_count_selected_events(run, spec);
		read->kind = op_spec_has_marks(spec) ? OP_RUN_OF_A_PART : kind_of(run, kept_from);
		read->has_failed = has_notice(run, OP_COMMAND_FAILED);

		/*
		 * A foreign session's times are only the mtimes of its files, so its length is
		 * unknown.
		 */
		if (session->format->foreign_writer)
			read->length_ns = 0;
		else if (run->window_ns && !op_spec_has_marks(spec) &&
			 !has_notice(run, OP_WAS_PAUSED))
			add_silence(read, run, kept_from, spec);
	}
}
