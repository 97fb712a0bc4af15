#include "daemon/source/perf_data/beginning.h"

#include <stdio.h>

#include "libutil/path.h"
#include "libutil/units.h"

/* Old versions of perf let the last module reach to the end of memory. */
#define LARGEST_MODULE (256 * OP_MIB)

bool op_may_be_program(const char *path)
{
	const char *suffix = strstr(op_base_name(path), ".so");

	return path[0] == '/' && path[1] != '/' && !op_after_prefix(path, "/dev/") &&
	       !(suffix && (!suffix[3] || suffix[3] == '.'));
}

static struct op_process_snapshot *process_of(struct op_perf_beginning *beginning, int32_t pid)
{
	struct op_process_snapshot *process =
		&op_table_get(&beginning->processes, &(int64_t){ pid })->snapshot;

	process->pid = process->living_tid = pid;
	return process;
}

/* The path is the module's file or "[NAME]". The kernel writes dashes in names as underscores. */
static void add_module(struct op_perf_beginning *beginning, const struct op_mapping_record *mapping)
{
	const char *name = op_after_prefix(mapping->path, "[") ?: op_base_name(mapping->path);
	struct op_host_module *module = op_vector_add(&beginning->modules);

	snprintf(module->name, sizeof(module->name), "%.*s", (int)strcspn(name, ".]"), name);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
	module->base = mapping->start;
	module->size = OP_MIN(mapping->end - mapping->start, LARGEST_MODULE);
}

static void add_kernel_mapping(struct op_perf_beginning *beginning,
			       const struct op_mapping_record *mapping)
{
	const char *symbol = op_after_prefix(mapping->path, OP_PERF_KERNEL_NAME);

	if (symbol) {
		op_replace_string(&beginning->kernel_symbol, symbol);
		beginning->kernel_address = mapping->offset;
		beginning->kernel_end = mapping->end;
		beginning->kernel_id = mapping->build_id;
	} else if (mapping->start && (strstr(mapping->path, ".ko") || *mapping->path == '[')) {
		add_module(beginning, mapping);
	}
}

static void add_thread(struct op_process_snapshot *process, const struct op_record *record)
{
	struct op_thread_snapshot *thread = op_vector_add(&process->threads);

	thread->tid = record->tid;
	snprintf(thread->comm, sizeof(thread->comm), "%s", record->comm);
}

static void add_mapping(struct op_process_snapshot *process, struct op_mapping_record mapping)
{
	mapping.path = op_strdup(mapping.path);
	op_vector_push(&process->mappings, mapping);
	if (!process->program && op_may_be_program(mapping.path))
		process->program = op_strdup(mapping.path);
}

bool op_perf_beginning_add(struct op_perf_beginning *beginning, const struct op_record *record,
			   bool is_of_kernel)
{
	if (record->kind == OP_RECORD_MAPPING && is_of_kernel) {
		add_kernel_mapping(beginning, &record->mapping);
		return true;
	}
	if (record->pid <= 0 || record->tid <= 0)
		return false;
	if (record->kind == OP_RECORD_MAPPING)
		add_mapping(process_of(beginning, record->pid), record->mapping);
	else if (record->kind == OP_RECORD_RENAME || record->kind == OP_RECORD_EXEC)
		add_thread(process_of(beginning, record->pid), record);
	else if (record->kind != OP_RECORD_FORK)
		return false;
	else if (record->pid == record->tid)
		process_of(beginning, record->pid)->parent = record->parent.pid;
	return true;
}

/* A process without mappings is a kernel thread, unless it is perf's child before its exec. */
static void finish_process(struct op_process_snapshot *process)
{
	bool has_leader = false;
	bool is_perfs = false;

	op_each (thread, &process->threads) {
		has_leader |= thread->tid == process->pid;
		is_perfs |= op_after_prefix(thread->comm, "perf") != NULL;
	}
	process->is_kernel_thread =
		!process->mappings.count && process->threads.count == 1 && !is_perfs;
	if (is_perfs && !process->program)
		process->program = op_strdup("[exec]");
	if (!has_leader)
		op_vector_push(&process->threads, ((struct op_thread_snapshot){
							  process->pid, OP_UNKNOWN_NAME, false }));
}

void op_perf_beginning_finish(struct op_perf_beginning *beginning)
{
	op_each (process, &beginning->processes)
		finish_process(&process->snapshot);
	op_each (module, &beginning->modules) {
		if (module->base > beginning->kernel_address)
			beginning->kernel_end = OP_MIN(beginning->kernel_end, module->base);
	}
}

void op_perf_beginning_deinit(struct op_perf_beginning *beginning)
{
	op_each (process, &beginning->processes)
		op_process_snapshot_deinit(&process->snapshot);
	op_table_deinit(&beginning->processes);
	op_vector_deinit(&beginning->modules);
	free(beginning->kernel_symbol);
}
