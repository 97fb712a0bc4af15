#include "daemon/ocount/target.h"

#include "daemon/common/child.h"
#include "libutil/file.h"
#include "libutil/path.h"

static int compare_ids(const void *a, const void *b)
{
	return OP_COMPARE(*(const int *)a, *(const int *)b);
}

/* Returns the number of distinct ids. */
static size_t sort_without_repeats(int *ids, size_t count)
{
	size_t kept = 0;

	qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = 0; i < count; i++) {
		if (!kept || ids[i] != ids[kept - 1])
			ids[kept++] = ids[i];
	}
	return kept;
}

static int resolve_cpus(struct op_cpu_list *cpus, struct op_error *err)
{
	auto_vector struct op_cpu_list online = { 0 };

	if (op_cpu_list_read("", "online", &online, err) < 0)
		return -1;
	op_each (cpu, cpus) {
		if (op_cpu_list_contains(&online, *cpu))
			continue;

		auto_free char *choices = op_read_setting("", "/sys/devices/system/cpu/online");

		return op_fail(err, "CPU %d is offline or does not exist; choose from %s", *cpu,
			       choices ?: "those online");
	}
	cpus->count = sort_without_repeats(cpus->items, cpus->count);
	return 0;
}

static int resolve_tasks(struct op_pids *tasks, bool are_processes, struct op_error *err)
{
	op_each (task, tasks) {
		if (!op_proc_is_alive("", *task, are_processes))
			return op_fail(err, "%s %d is not running; check the id",
				       are_processes ? "process" : "thread", *task);
		/* Replace a thread id with the id of its process. */
		if (are_processes)
			*task = op_proc_process_of("", *task) ?: *task;
	}
	tasks->count = sort_without_repeats(tasks->items, tasks->count);
	return 0;
}

int op_count_target_resolve(struct op_count_target *target, struct op_error *err)
{
	switch (target->kind) {
	case OP_COUNT_COMMAND:
		target->path = op_find_program(target->command.items[0]);
		return 0;
	case OP_COUNT_SYSTEM:
		return op_cpu_list_read("", "online", &target->cpus, err);
	case OP_COUNT_CPUS:
		return resolve_cpus(&target->cpus, err);
	default:
		return resolve_tasks(&target->tasks, target->kind == OP_COUNT_PROCESSES, err);
	}
}

void op_count_target_deinit(struct op_count_target *target)
{
	op_words_deinit(&target->command);
	free(target->path);
	op_vector_deinit(&target->cpus);
	op_vector_deinit(&target->tasks);
}

bool op_count_target_has_ended(const struct op_count_target *target)
{
	op_each (task, &target->tasks) {
		if (op_proc_is_alive("", *task, target->kind == OP_COUNT_PROCESSES))
			return false;
	}
	return target->tasks.count > 0;
}
