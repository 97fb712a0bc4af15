#include "libop/session/read/diagnosis.h"

#include "libutil/units.h"

#define TOO_SHORT (50 * OP_MILLISECOND)

/* A run's own start and end, with their syncs, can take this long. */
#define BRIEF_RUN (250 * OP_MILLISECOND)

static const struct {
	enum op_ledger_item item;
	bool is_passive; /* it follows "was" or "were" */
	const char *what_happened;
} kinds_of_loss[] = {
	{ OP_LOST, true,
	  "lost because the collector fell behind; lower the frequency, or raise the count" },
	{ OP_DROPPED, true,
	  "dropped because the disk was too slow; put --session-dir on a faster one" },
	{ OP_UNWRITTEN, false, "could not be written to the session" },
};

void op_describe_losses(const struct op_ledger *ledger, struct op_words *sentences)
{
	const uint64_t *counts = ledger->counts;

	for (size_t i = 0; i < OP_COUNT_OF(kinds_of_loss); i++) {
		uint64_t count = counts[kinds_of_loss[i].item];
		const char *verb =
			kinds_of_loss[i].is_passive ? op_plural(count, "was ", "were ") : "";

		if (count)
			op_vector_push(
				sentences,
				op_format("%s (%.2f%%) %s%s", op_show_samples(count).text,
					  op_percent(count, counts[OP_RECEIVED] + counts[OP_LOST]),
					  verb, kinds_of_loss[i].what_happened));
	}
	if (counts[OP_LOST_TASK_RECORDS])
		op_vector_push(sentences,
			       op_format("%s %s lost; samples that depend on them are "
					 "under " OP_UNKNOWN_NAME,
					 op_show_count(counts[OP_LOST_TASK_RECORDS]).text,
					 op_plural(counts[OP_LOST_TASK_RECORDS],
						   "record of processes and mappings was",
						   "records of processes and mappings were")));
	if (counts[OP_THROTTLED_NS])
		op_vector_push(
			sentences,
			op_format("the kernel held sampling back for %s because samples came too "
				  "fast; lower the frequency, or raise the count",
				  op_show_time(counts[OP_THROTTLED_NS]).text));
}

char *op_explain_no_samples(const struct op_event_list *events, uint64_t elapsed_ns,
			    uint64_t command_cpu_ns, const struct op_ledger *ledger)
{
	bool measures_time = false;

	op_each (event, events)
		measures_time |= op_event_measures_time(event);

	if (ledger->counts[OP_FILTERED])
		return op_format("all %s were outside the images chosen with --image, or in kernel "
				 "or user code that the event leaves out",
				 op_show_count(ledger->counts[OP_FILTERED]).text);
	if (!measures_time && events->count && events->items[0].period == 1)
		return op_format("%s did not occur", events->items[0].name);
	if (!measures_time && events->count)
		return op_format("%s did not occur often enough; lower its count",
				 events->items[0].name);
	if (elapsed_ns < BRIEF_RUN && command_cpu_ns < TOO_SHORT)
		return op_format(
			"the run was too short (%s); run it for longer or in a loop, or raise "
			"--frequency",
			op_show_time(elapsed_ns).text);
	if (command_cpu_ns >= TOO_SHORT && events->count && !events->items[0].kernel)
		return op_format(
			"the command used %s of CPU time, but only its user code could be sampled",
			op_show_time(command_cpu_ns).text);
	if (command_cpu_ns >= TOO_SHORT)
		return op_format(
			"the command used %s of CPU time, none of it sampled; try a higher "
			"--frequency, or --system-wide",
			op_show_time(command_cpu_ns).text);
	if (command_cpu_ns)
		return op_format(
			"the command was asleep, using %s of CPU time in %s; only running code "
			"is sampled",
			op_show_time(command_cpu_ns).text, op_show_time(elapsed_ns).text);
	return op_format(
		"in %s the target was asleep, or sampling was stopped; only running code is "
		"sampled",
		op_show_time(elapsed_ns).text);
}
