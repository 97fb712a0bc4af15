/* optop's lists of processes and of threads. */
#include "libutil/path.h"
#include "pp/model/labels.h"
#include "pp/top/table.h"

enum { THREAD_WIDTH = 16 };

/* Without ids in the recording, tasks go by their program and their name. */
struct task_key {
	int64_t id;
	uint32_t program;
	uint32_t name;
};

struct task {
	struct task_key key;
	const struct op_origin *origin; /* that of its latest sample */
	uint64_t weights[OP_THREAD_STATES];
};

static int32_t id_of(const struct op_profile *profile, const struct op_origin *origin,
		     enum op_subject_kind kind)
{
	if (!origin->key.thread)
		return 0;

	const struct op_thread_key *thread =
		&profile->tasks.threads.items[origin->key.thread - 1].key;

	return kind == OP_A_THREAD ? thread->tid : thread->pid;
}

static const char *command_of(const struct op_profile *profile, const struct op_origin *origin)
{
	uint32_t process = op_origin_process(profile, origin);

	return process ? profile->tasks.processes.items[process - 1].command :
			 op_base_name(op_string_pool_text(&profile->strings, origin->key.program));
}

struct op_subject op_task_subject(const struct op_profile *profile, const struct op_origin *origin,
				  enum op_subject_kind kind)
{
	const char *program = op_string_pool_text(&profile->strings, origin->key.program);
	const char *name = kind == OP_A_THREAD ?
				   op_string_pool_text(&profile->strings, origin->key.comm) :
				   op_base_name(program);

	return (struct op_subject){ kind, op_strdup(name), op_strdup(program),
				    id_of(profile, origin, kind) };
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left;
	const struct task *b = right;

	for (size_t state = 0; state < OP_THREAD_STATES; state++) {
		if (a->weights[state] != b->weights[state])
			return OP_COMPARE(b->weights[state], a->weights[state]);
	}
	return OP_COMPARE(a->key.id, b->key.id);
}

static char *describe_times(const struct op_top_input *input, const struct task *task)
{
	const uint64_t *weights = task->weights;

	if (!op_column_is_wall_time(input->profile, input->column))
		return op_format("%7.1f %7s", op_top_share(input, weights[OP_THREAD_RUNNING]),
				 op_top_rate(input, weights[OP_THREAD_RUNNING]).text);
	return op_format("%7s %10s %9s", op_top_rate(input, weights[OP_THREAD_RUNNING]).text,
			 op_top_rate(input, weights[OP_THREAD_RUNNABLE]).text,
			 op_top_rate(input, weights[OP_THREAD_WAITING]).text);
}

static void add_task(struct op_top_table *table, const struct op_top_input *input,
		     const struct task *task, enum op_subject_kind kind)
{
	struct op_subject subject = op_task_subject(input->profile, task->origin, kind);
	auto_free char *times = describe_times(input, task);
	auto_free char *id = subject.id ? op_format("%d", subject.id) : op_strdup("-");
	auto_free char *thread = op_top_cell(subject.name, THREAD_WIDTH);
	struct op_top_row *row = op_top_add_row(
		table, "%s %8s  %s%s%s", times, id, kind == OP_A_THREAD ? thread : "",
		kind == OP_A_THREAD ? "  " : "", command_of(input->profile, task->origin));

	row->percent = op_top_share(input, task->weights[OP_THREAD_RUNNING]);
	row->subject = subject;
}

static void list_tasks(struct op_top_table *table, const struct op_top_input *input,
		       enum op_subject_kind kind)
{
	const struct op_profile *profile = input->profile;
	auto_free char *times = op_column_is_wall_time(profile, input->column) ?
					op_strdup("  CPU % runnable % waiting %") :
					op_format("share %% %7s", op_top_rate_title(input));
	OP_TABLE(struct task) tasks = { 0 };

	op_each (sample, &profile->samples) {
		const struct op_origin *origin = op_sample_origin(profile, sample);
		struct task_key key = { .id = id_of(profile, origin, kind) };

		if (!key.id) {
			key.program = origin->key.program;
			key.name = kind == OP_A_THREAD ? origin->key.comm : 0;
		}

		struct task *task = op_table_get(&tasks, &key);

		task->origin = origin;
		task->weights[op_sample_activity(profile, sample).state] += sample->amount.weight;
	}
	op_vector_sort(&tasks, compare_tasks);
	table->heading = kind == OP_A_THREAD ? op_format("%s %8s  %-*s  command", times, "tid",
							 THREAD_WIDTH, "thread") :
					       op_format("%s %8s  command", times, "pid");
	op_each (task, &tasks)
		add_task(table, input, task, kind);
	op_table_deinit(&tasks);
}

void op_list_processes(struct op_top_table *table, const struct op_top_input *input)
{
	list_tasks(table, input, OP_A_PROCESS);
}

void op_list_threads(struct op_top_table *table, const struct op_top_input *input)
{
	list_tasks(table, input, OP_A_THREAD);
}
