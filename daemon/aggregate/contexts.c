#include "daemon/aggregate/contexts.h"

#include "libop/session/format/run.h"

/* This bit marks an application as a placeholder rather than a string id. */
#define PLACEHOLDER 0x80000000U

void op_contexts_deinit(struct op_contexts *contexts)
{
	op_vector_deinit(&contexts->unfinished);
}

void op_contexts_begin_window(struct op_contexts *contexts, struct op_window *window,
			      uint64_t serial)
{
	contexts->window = window;
	contexts->window_serial = serial;
}

static uint32_t string_id(const struct op_contexts *contexts, const char *text)
{
	return op_string_pool_add(&contexts->window->strings, text);
}

/*
 * Replaces one placeholder with the name, or all of them if placeholder is 0. The hash table cannot
 * find a context that was changed in place, so it may get a duplicate. Duplicates are merged when
 * the window is written.
 */
static void name_unfinished(struct op_contexts *contexts, uint32_t placeholder, const char *name)
{
	size_t kept = 0;

	op_each (id, &contexts->unfinished) {
		struct op_context *context = &contexts->window->contexts.items[*id].key;

		if (!placeholder || context->application == placeholder)
			context->application = string_id(contexts, name);
		else
			contexts->unfinished.items[kept++] = *id;
	}
	contexts->unfinished.count = kept;
}

void op_contexts_end_window(struct op_contexts *contexts)
{
	name_unfinished(contexts, 0, OP_UNKNOWN_NAME);
}

void op_contexts_task_changed(struct op_contexts *contexts, struct op_task *task)
{
	if (!task || !task->process->placeholder || !task->process->application)
		return;
	name_unfinished(contexts, task->process->placeholder, task->process->application);
	task->process->placeholder = 0;
}

static uint32_t application_id(struct op_contexts *contexts, struct op_process *process,
			       uint64_t time)
{
	if (time < process->known_since)
		return string_id(contexts, OP_UNKNOWN_NAME);
	if (process->application)
		return string_id(contexts, process->application);
	if (!process->placeholder)
		process->placeholder = PLACEHOLDER | ++contexts->placeholders;
	return process->placeholder;
}

static uint32_t add_context(struct op_contexts *contexts, const struct op_placed_sample *sample)
{
	const struct op_record *record = sample->record;
	const struct op_task *task = sample->task;
	size_t known = contexts->window->contexts.count;
	struct op_context context = {
		.application = application_id(contexts, task->process, record->time),
		.comm = string_id(contexts, record->time < task->process->known_since ?
						    OP_UNKNOWN_NAME :
						    task->comm),
		.cgroup = string_id(contexts, op_machine_cgroup_of(contexts->machine, sample)),
		.flags = task->tid == 0 ? OP_CONTEXT_IDLE_TASK : 0,
	};

	if (contexts->separation & OP_SEPARATE_THREAD) {
		context.flags |= OP_CONTEXT_HAS_THREAD;
		context.tgid = task->process->pid;
		context.tid = task->tid;
	}
	if (contexts->separation & OP_SEPARATE_CPU) {
		context.flags |= OP_CONTEXT_HAS_CPU;
		context.cpu = record->cpu;
	}

	uint32_t id = op_table_intern(&contexts->window->contexts, &context);

	if ((context.application & PLACEHOLDER) && id == known)
		op_vector_push(&contexts->unfinished, id);
	return id;
}

uint32_t op_contexts_of_sample(struct op_contexts *contexts, const struct op_placed_sample *sample)
{
	const struct op_record *record = sample->record;
	struct op_task *task = sample->task;
	struct op_context_cache *cache = &task->cache;
	int cpu = contexts->separation & OP_SEPARATE_CPU ? record->cpu : 0;

	if (cache->window_serial == contexts->window_serial && cache->cpu == cpu &&
	    cache->cgroup == record->sample.cgroup)
		return cache->context;

	*cache = (struct op_context_cache){
		.window_serial =
			record->time < task->process->known_since ? 0 : contexts->window_serial,
		.cgroup = record->sample.cgroup,
		.cpu = cpu,
		.context = add_context(contexts, sample),
	};
	return cache->context;
}
