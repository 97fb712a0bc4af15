#include "daemon/aggregate/contexts.h"

#include "libop/session/format/run.h"

/* This bit marks an application as a placeholder rather than a string id. */
#define PLACEHOLDER 0x80000000U

void op_contexts_deinit(struct op_contexts *contexts)
{
	op_vector_deinit(&contexts->unfinished);
	op_table_deinit(&contexts->off_cpu);
	op_buffer_deinit(&contexts->set);
}

void op_contexts_begin_window(struct op_contexts *contexts, struct op_window *window,
			      uint64_t serial)
{
	contexts->window = window;
	contexts->window_serial = serial;
	op_table_clear(&contexts->off_cpu);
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

/* Adds the set that has been made to the window, and empties it. */
static uint32_t finish_set(struct op_contexts *contexts)
{
	uint32_t id = op_attribute_pool_add(&contexts->window->attribute_sets, &contexts->set);

	contexts->set.count = 0;
	return id;
}

/* The depth of the recursion is bounded by that of a lineage. */
static uint32_t process_attributes(struct op_contexts *contexts, struct op_lineage *lineage)
{
	struct op_buffer *set = &contexts->set;

	if (lineage->window_serial == contexts->window_serial)
		return lineage->attributes;

	uint32_t parent = lineage->parent ? process_attributes(contexts, lineage->parent) : 0;

	op_lineage_read_arguments(lineage, contexts->machine->options.host);
	op_attributes_put_number(set, OP_KEY_PID, (uint32_t)lineage->pid);
	op_attributes_put_number(set, OP_KEY_START_TIME, lineage->start_time);
	op_attributes_put_text(set, OP_KEY_PROCESS_NAME, lineage->name);
	if (lineage->is_fork)
		op_attributes_put_number(set, OP_KEY_IS_FORK, 1);
	if (parent)
		op_attributes_put_set(set, OP_KEY_PARENT, parent);
	op_each (argument, &lineage->arguments)
		op_attributes_put_text(set, OP_KEY_ARGUMENT, *argument);
	lineage->window_serial = contexts->window_serial;
	lineage->attributes = finish_set(contexts);
	return lineage->attributes;
}

static uint32_t intern_context(struct op_contexts *contexts, const struct op_context *context)
{
	size_t known = contexts->window->contexts.count;
	uint32_t id = op_table_intern(&contexts->window->contexts, context);

	if ((context->application & PLACEHOLDER) && id == known)
		op_vector_push(&contexts->unfinished, id);
	return id;
}

static uint32_t add_context(struct op_contexts *contexts, const struct op_placed_sample *sample)
{
	const struct op_record *record = sample->record;
	const struct op_task *task = sample->task;
	struct op_context context = {
		.application = application_id(contexts, task->process, record->time),
		.comm = string_id(contexts, record->time < task->process->known_since ?
						    OP_UNKNOWN_NAME :
						    task->comm),
		.cgroup = string_id(contexts, op_machine_cgroup_of(contexts->machine, sample)),
		.flags = task->tid == 0 ? OP_CONTEXT_IDLE_TASK : 0,
	};

	if (contexts->separation & (OP_SEPARATE_THREAD | OP_KEEP_THREADS)) {
		context.flags |= contexts->separation & OP_SEPARATE_THREAD ?
					 OP_CONTEXT_HAS_THREAD :
					 OP_CONTEXT_KNOWS_THREAD;
		context.tgid = task->process->pid;
		context.tid = task->tid;
	}
	if ((contexts->separation & OP_SEPARATE_CPU) && record->cpu != OP_NO_CPU) {
		context.flags |= OP_CONTEXT_HAS_CPU;
		context.cpu = record->cpu;
	}
	if (task->process->lineage && record->time >= task->process->known_since) {
		uint32_t process = process_attributes(contexts, task->process->lineage);

		op_attributes_put_set(&contexts->set, OP_KEY_PROCESS, process);
		context.attributes = finish_set(contexts);
	}
	return intern_context(contexts, &context);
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

uint32_t op_contexts_in_state(struct op_contexts *contexts, uint32_t running,
			      enum op_thread_state state, enum op_wait_reason reason)
{
	if (state == OP_THREAD_RUNNING)
		return running;

	struct op_off_cpu_key key = { running, state, state == OP_THREAD_WAITING ? reason : 0 };
	struct op_off_cpu_context *known = op_table_get(&contexts->off_cpu, &key);

	if (known->id)
		return known->id - 1;

	struct op_window *window = contexts->window;
	struct op_context context = window->contexts.items[running].key;
	struct op_cursor set = op_attribute_pool_get(&window->attribute_sets, context.attributes);

	op_buffer_append(&contexts->set, set.at, set.left);
	op_attributes_put_number(&contexts->set, OP_KEY_THREAD_STATE, state);
	if (state == OP_THREAD_WAITING)
		op_attributes_put_text(&contexts->set, OP_KEY_WAIT_REASON,
				       op_wait_reason_names[reason]);
	context.attributes = finish_set(contexts);
	context.flags &= ~(uint32_t)OP_CONTEXT_HAS_CPU;
	context.cpu = 0;
	known->id = intern_context(contexts, &context) + 1;
	return known->id - 1;
}

uint32_t op_contexts_of_outsider(struct op_contexts *contexts, const char *comm)
{
	const struct op_context context = {
		.application = string_id(contexts, "[outside the target]"),
		.comm = string_id(contexts, comm),
		.cgroup = string_id(contexts, OP_UNKNOWN_NAME),
	};

	return intern_context(contexts, &context);
}
