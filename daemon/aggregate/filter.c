#include "daemon/aggregate/filter.h"

#include <fnmatch.h>

/* If a thread has two copies of an event on a CPU, only the first to take a sample counts. */
static bool is_duplicate(struct op_task *task, const struct op_record *record)
{
	size_t slot = (size_t)record->cpu * OP_MAX_EVENTS + record->event;

	while (task->counters.count <= slot)
		op_vector_push(&task->counters, 0);
	if (!task->counters.items[slot])
		task->counters.items[slot] = record->sample.counter;
	return task->counters.items[slot] != record->sample.counter;
}

/* Some PMUs cannot exclude kernel or user code, so it is done here. */
static bool is_at_unwanted_level(const struct op_event *event, enum op_cpu_mode mode)
{
	return event->setup.counts_both_levels &&
	       !(mode == OP_MODE_USER ? event->user : event->kernel);
}

/* verdict caches the answer: it is 0 until the path is known, and then 1 or -1. */
static bool matches(const struct op_words *globs, const char *path, signed char *verdict)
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

bool op_filter_passes(const struct op_filter *filter, const struct op_placed_sample *sample)
{
	const struct op_record *record = sample->record;
	const struct op_words *globs = filter->image_globs;
	struct op_live_image *image = sample->place.image;
	struct op_process *process = sample->task->process;

	if (filter->may_duplicate && is_duplicate(sample->task, record))
		return false;
	if (is_at_unwanted_level(&filter->events->items[record->event], record->sample.mode))
		return false;
	return !globs || !globs->count ||
	       matches(globs, image->path, &image->draining.passes_filter) ||
	       matches(globs, process->application, &process->passes_filter);
}
