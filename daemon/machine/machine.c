#include "daemon/machine/machine.h"

#include "daemon/machine/tasks/jit_advice.h"
#include "daemon/machine/tasks/task_records.h"
#include "libutil/log.h"
#include "libutil/units.h"

int op_machine_init(struct op_machine *machine, const struct op_machine_options *options,
		    struct op_error *err)
{
	*machine = (struct op_machine){
		.options = *options,
		.tasks = { .host = options->host,
			   .images = op_image_table_create(options->host, err),
			   .keeps = options->separation },
		.cgroups = { .host = options->host },
		.unknown = op_live_image_named(OP_IMAGE_UNKNOWN, OP_UNKNOWN_NAME),
		.guest = op_live_image_named(OP_IMAGE_UNKNOWN, "[guest]"),
	};
	op_kernel_code_init(&machine->kernel, options->host, options->kernel, options->sink);
	if (!machine->tasks.images)
		return -1;
	return op_lookup_thread_init(&machine->lookups, "lookups", options->lookup_done_fd, err);
}

void op_machine_deinit(struct op_machine *machine)
{
	op_lookup_thread_deinit(&machine->lookups);
	op_rescan_destroy(machine->rescan);
	op_tasks_deinit(&machine->tasks);
	op_image_table_destroy(machine->tasks.images);
	op_kernel_code_deinit(&machine->kernel);
	op_cgroup_paths_deinit(&machine->cgroups);
	op_live_image_release(machine->unknown);
	op_live_image_release(machine->guest);
}

/* The results of a rescan would be out of date by the time that recording goes on. */
static void cancel_rescan(struct op_machine *machine)
{
	op_lookup_thread_wait(&machine->lookups);
	op_rescan_destroy(op_take(&machine->rescan));
}

/*
 * A command can be sampled before its exec record. It gets an empty process, so that those samples
 * are not attributed to operf, from which it was forked.
 */
static void await_command(struct op_tasks *tasks, int32_t pid)
{
	struct op_process *process = op_process_create(pid, NULL);

	process->awaits_exec = true;
	op_tasks_put(tasks, process, pid, "[exec]");
}

void op_machine_start(struct op_machine *machine, const struct op_pids *pids)
{
	const struct op_host *host = machine->options.host;
	auto_vector struct op_pids all = { 0 };

	cancel_rescan(machine);
	op_kernel_code_forget_functions(&machine->kernel);
	op_kernel_code_check_modules(&machine->kernel);
	if (machine->options.target == OP_TARGET_SYSTEM) {
		host->list_processes(host, &all);
		op_scan_processes(&machine->tasks, &all);
	} else if (machine->options.target == OP_TARGET_PROCESS) {
		op_scan_processes(&machine->tasks, pids);
	} else {
		await_command(&machine->tasks, pids->items[0]);
	}
}

void op_machine_stop(struct op_machine *machine)
{
	cancel_rescan(machine);
	op_tasks_deinit(&machine->tasks);
}

/*
 * The outer frames of CPU 0's idle task are in the kernel's boot code, which has been freed. No
 * symbol list has that code, so do not spend 100 ms on reading kallsyms for them. The other
 * tasks with tid 0 cannot be told from it, so their outer frames do not cause a read either.
 */
static size_t count_boot_frames(const struct op_record *record)
{
	enum { BOOT_FRAMES = 5 };

	return record->tid == 0 ? OP_MIN(record->sample.kernel_chain.count, BOOT_FRAMES) : 0;
}

static bool can_place_kernel_frames(struct op_machine *machine, const struct op_record *record)
{
	const struct op_chain *chain = &record->sample.kernel_chain;
	bool can_place = op_kernel_code_can_find(&machine->kernel, &machine->lookups,
						 record->sample.address, record->time);

	for (size_t i = 0; can_place && i < chain->count - count_boot_frames(record); i++)
		can_place = op_kernel_code_can_find(&machine->kernel, &machine->lookups,
						    chain->addresses[i], record->time);
	return can_place;
}

bool op_machine_is_ready_for(struct op_machine *machine, const struct op_record *record)
{
	if (machine->rescan) {
		if (!op_rescan_is_done(machine->rescan))
			return false;
		op_rescan_apply(machine->rescan, &machine->tasks);
		op_rescan_destroy(op_take(&machine->rescan));
	}
	if (machine->kernel.should_read_kallsyms && record->kind == OP_RECORD_SAMPLE &&
	    record->sample.mode == OP_MODE_KERNEL)
		return can_place_kernel_frames(machine, record);
	return true;
}

/* A runtime may write its perf map as it exits. That is copied at once, before it is removed. */
static void keep_last_jit_files(struct op_machine *machine, const struct op_task *task)
{
	const struct op_image_sink *sink = &machine->options.sink;
	struct op_process *process = task->process;
	struct op_live_image *code = process->jit_code;

	if (process->living_threads || !code || code->keep_state == OP_KEEP_WANTED)
		return;
	code->jit.has_ended = true;
	sink->keep(sink->context, code,
		   &(struct op_image_user){ .pid = process->pid, .tid = task->tid });
}

/* A short-lived process may be gone by its first sample, so try at its mappings too. */
static void read_arguments(const struct op_machine *machine, struct op_task *task)
{
	struct op_lineage *lineage = task->process->lineage;

	if (lineage && lineage->unread_program &&
	    op_lineage_read_arguments(lineage, machine->options.host))
		task->cache.window_serial = 0;
}

static struct op_task *apply_task_record(struct op_machine *machine, const struct op_record *record)
{
	struct op_task *task = op_tasks_apply(&machine->tasks, record);

	if (task && record->kind == OP_RECORD_EXIT)
		keep_last_jit_files(machine, task);
	if (task && record->kind == OP_RECORD_MAPPING)
		read_arguments(machine, task);
	return task;
}

/* The rings of many CPUs overflow together. One scan covers all gaps that ended before it began. */
static void recover_from_gap(struct op_machine *machine, uint64_t ended_at)
{
	const struct op_host *host = machine->options.host;
	const struct op_rescan_scope scope = { machine->options.target == OP_TARGET_SYSTEM,
					       machine->options.children_from };

	if (ended_at && ended_at < machine->rescan_began_at)
		return;
	machine->rescan_began_at = host->now(host);
	op_kernel_code_forget_functions(&machine->kernel);
	op_debug("task records may be missing; reading /proc again");
	machine->rescan = op_rescan_start(&machine->tasks, &machine->lookups, scope);
}

struct op_task *op_machine_apply(struct op_machine *machine, const struct op_record *record)
{
	switch (record->kind) {
	case OP_RECORD_MAPPING:
	case OP_RECORD_FORK:
	case OP_RECORD_EXEC:
	case OP_RECORD_RENAME:
	case OP_RECORD_EXIT:
		return apply_task_record(machine, record);
	case OP_RECORD_GAP:
		recover_from_gap(machine, record->gap_ended_at);
		break;
	case OP_RECORD_CGROUP:
		op_cgroup_paths_add(&machine->cgroups, record->cgroup.id, record->cgroup.path);
		break;
	case OP_RECORD_KERNEL_FUNCTION:
		op_kernel_code_apply(&machine->kernel, &record->mapping);
		break;
	case OP_RECORD_UNLISTED_FUNCTIONS:
		op_kernel_code_expect_unlisted(&machine->kernel);
		break;
	case OP_RECORD_MODULES:
		op_kernel_code_check_modules(&machine->kernel);
		break;
	default:
		break;
	}
	return NULL;
}

static struct op_place find_place(struct op_machine *machine, struct op_process *process,
				  const struct op_record *record)
{
	const struct op_sample *sample = &record->sample;

	if (sample->mode == OP_MODE_KERNEL)
		return op_kernel_code_find(&machine->kernel, sample->address, record->time);
	if (sample->mode == OP_MODE_GUEST)
		return (struct op_place){ .image = machine->guest };
	if (sample->mode != OP_MODE_USER)
		return (struct op_place){ .image = machine->unknown };

	struct op_place place = op_process_find(process, sample->address, record->time, NULL);

	return place.mapping ? place : (struct op_place){ machine->unknown, sample->address, NULL };
}

struct op_placed_sample op_machine_place(struct op_machine *machine, const struct op_record *record)
{
	struct op_task *task =
		op_tasks_get(&machine->tasks, record->pid, record->tid, record->time);

	read_arguments(machine, task);
	return (struct op_placed_sample){ record, task,
					  find_place(machine, task->process, record) };
}

struct op_place op_machine_place_address(struct op_machine *machine,
					 const struct op_placed_sample *sample, uint64_t address)
{
	const struct op_mapping *text = &machine->kernel.text;
	uint64_t time = sample->record->time;
	struct op_place place = op_process_find(sample->task->process, address, time, NULL);

	if (place.mapping)
		return place;
	if (address > INT64_MAX || (address >= text->start && address < text->end))
		return op_kernel_code_find(&machine->kernel, address, time);
	return (struct op_place){ machine->unknown, address, NULL };
}

const char *op_machine_cgroup_of(struct op_machine *machine, const struct op_placed_sample *sample)
{
	const struct op_host *host = machine->options.host;
	struct op_task *task = sample->task;
	uint64_t id = sample->record->sample.cgroup;

	if (id)
		return op_cgroup_paths_get(&machine->cgroups, id, task->tid);
	if (task->tid == 0)
		return "/";

	/* This kernel gives no cgroup ids, so ask. A task that is gone keeps its last cgroup. */
	char *current = task->exited ? NULL : host->cgroup_of_task(host, task->tid, 0);

	if (current) {
		free(task->cgroup);
		task->cgroup = current;
	}
	return task->cgroup ?: OP_UNKNOWN_NAME;
}

void op_machine_keep(struct op_machine *machine, const struct op_task *task,
		     const struct op_place *place)
{
	const struct op_image_sink *sink = &machine->options.sink;
	struct op_live_image *image = place->image;

	if (!place->mapping || image->keep_state != OP_KEEP_WANTED)
		return;

	struct op_image_user user = op_task_as_user(task, place->mapping);

	if (image->jit.files)
		image->jit.advice = op_jit_advice(task->process->space);
	sink->keep(sink->context, image, &user);
}

void op_machine_sweep(struct op_machine *machine, uint64_t now)
{
	op_tasks_sweep(&machine->tasks, now);
	op_image_table_sweep(machine->tasks.images, now);
	op_cgroup_paths_prune(&machine->cgroups);
}
