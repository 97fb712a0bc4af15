#include "daemon/trigger/outcome.h"

#include "libutil/log.h"
#include "libutil/units.h"

static const char *why_never_hit(bool was_found)
{
	if (was_found)
		return "Calls that the compiler has inlined do not hit a trigger";
	return "No program that the command ran has it; give the program itself as the command to "
	       "see the nearest names";
}

static void explain_starts(const struct op_trigger_outcome *outcome,
			   const struct op_triggers *triggers, struct op_notices *notices)
{
	auto_free char *programs = op_words_join(&outcome->programs, ", ");

	if (outcome->measured_threads < outcome->threads)
		op_notify(notices, OP_NOTE,
			  "%s of the command's %s threads and processes never hit \"%s\", and are "
			  "left out: a trigger acts on the thread that hits it, and on the threads "
			  "that this starts before the stop",
			  op_show_count(outcome->threads - outcome->measured_threads).text,
			  op_show_count(outcome->threads).text, triggers->start);
	if (outcome->programs.count > 1)
		op_notify(notices, OP_NOTE,
			  "\"%s\" was hit in several programs: %s; PROGRAM:NAME would choose one",
			  triggers->start, programs);
}

void op_explain_outcome(const struct op_trigger_outcome *outcome,
			const struct op_triggers *triggers, struct op_notices *notices)
{
	op_debug("triggers: %s starts, %s stops, %s breakpoint hits",
		 op_show_count(outcome->starts).text, op_show_count(outcome->stops).text,
		 op_show_count(outcome->hits).text);
	if (triggers->start && !outcome->starts) {
		op_notify(notices, OP_REASON,
			  "the start trigger \"%s\" was never hit, so nothing was measured. %s",
			  triggers->start, why_never_hit(outcome->found_start));
		return;
	}
	if (triggers->start)
		explain_starts(outcome, triggers, notices);
	if (!triggers->stop || outcome->stops)
		return;
	if (triggers->start && strcmp(triggers->start, triggers->stop) == 0)
		op_notify(notices, OP_WARNING,
			  "\"%s\" never returned, so measuring went on to the end", triggers->stop);
	else
		op_notify(notices, OP_WARNING,
			  "the stop trigger \"%s\" was never hit%s, so measuring went on to the "
			  "end. %s",
			  triggers->stop, triggers->start ? " after the start" : "",
			  why_never_hit(outcome->found_stop));
}
