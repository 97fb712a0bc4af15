#include "daemon/stacks/interpreters.h"

#include "daemon/stacks/probe.h"
#include "daemon/stacks/probe_queue.h"
#include "libutil/log.h"
#include "libutil/units.h"

/*
 * The code and methods that a VM's frames refer to are read after the sample, and may be freed in
 * the meantime. So samples may wait only this long in their rings.
 */
#define DELAY_IF_BUSY (50 * OP_MILLISECOND)
#define DELAY_IF_IDLE (250 * OP_MILLISECOND)
#define VM_IS_BUSY_FOR (200 * OP_MILLISECOND)

/* The limit on the cached facts of all VMs together. */
#define VM_MEMORY (48 * OP_MIB)

/* A program with any name may embed a runtime, so it is probed after this many samples. */
enum { SAMPLES_BEFORE_PROBE = 16 };

enum { MOST_FAILED_PROBES = 4 };

/* A process that waits for the probe of a file it has mapped. This holds references to both. */
struct candidate {
	struct op_process *process;
	struct op_mapping mapping;
	bool is_awaited;
};

/* A process whose script frames can be read. This holds a reference to it. */
struct script_process {
	uint64_t key; /* its pid */
	struct op_process *process;
};

struct loading {
	struct op_lookup lookup;
	struct op_script_program_options options;
	struct op_script_programs *programs;
	struct op_error failure;
};

struct op_interpreters {
	struct op_interpreters_options options;
	struct op_lookup_thread thread;
	struct op_script_functions functions;
	struct op_probe_queue probes;
	OP_VECTOR(struct candidate) candidates;
	OP_TABLE(struct script_process) processes;
	size_t vm_count; /* how many of the processes run a VM */
	uint64_t vm_sampled_at;
	uint64_t last_salt;
	struct loading loading; /* of the BPF programs; it has begun if lookup.run is set */
};

struct op_interpreters *op_interpreters_create(const struct op_interpreters_options *options,
					       struct op_error *err)
{
	struct op_interpreters *interpreters = op_new(struct op_interpreters);

	interpreters->options = *options;
	interpreters->probes.host = options->machine->options.host;
	interpreters->probes.thread = &interpreters->thread;
	if (op_lookup_thread_init(&interpreters->thread, "runtimes",
				  options->machine->options.lookup_done_fd, err) < 0)
		free(op_take(&interpreters));
	return interpreters;
}

static void release_candidate(struct candidate *candidate)
{
	candidate->process->script.awaited_probes -= candidate->is_awaited;
	op_process_release(candidate->process);
	op_live_image_release(candidate->mapping.image);
}

static void release_process(struct op_process *process)
{
	struct op_interpreter *interpreter = process->script.interpreter;

	op_vm_destroy(op_take(&interpreter->vm));
	interpreter->paused_until = UINT64_MAX;
	op_process_release(process);
}

void op_interpreters_destroy(struct op_interpreters *interpreters)
{
	if (!interpreters)
		return;
	op_lookup_thread_deinit(&interpreters->thread);
	op_probe_queue_deinit(&interpreters->probes);
	op_each (candidate, &interpreters->candidates)
		release_candidate(candidate);
	op_each (known, &interpreters->processes)
		release_process(known->process);
	op_vector_deinit(&interpreters->candidates);
	op_table_deinit(&interpreters->processes);
	op_script_programs_destroy(interpreters->loading.programs);
	op_script_functions_deinit(&interpreters->functions);
	free(interpreters);
}

struct op_script_functions *op_interpreters_functions(struct op_interpreters *interpreters)
{
	return &interpreters->functions;
}

static void load_programs(struct op_lookup *lookup)
{
	struct loading *loading = (struct loading *)lookup;

	loading->programs = op_script_programs_load(&loading->options, &loading->failure);
}

static void start_loading(struct op_interpreters *interpreters)
{
	struct loading *loading = &interpreters->loading;

	if (loading->lookup.run || !interpreters->options.capture)
		return;
	loading->lookup.run = load_programs;
	loading->options = interpreters->options.capture->options;
	op_lookup_start(&interpreters->thread, &loading->lookup);
}

static void begin_capture(struct op_interpreters *interpreters, const struct op_process *process)
{
	struct op_script_capture *capture = interpreters->options.capture;
	struct op_interpreter *interpreter = process->script.interpreter;

	if (!capture || !capture->programs || interpreter->runtime.language->vm)
		return;
	interpreter->is_captured =
		op_script_capture_add(capture, process->pid, &interpreter->runtime.process) == 0;
	if (!interpreter->is_captured)
		op_notify(interpreters->options.notices, OP_WARNING,
			  "the script frames of some processes are unknown: %s",
			  errno == E2BIG ? "there are too many of them" : strerror(errno));
}

static void forget_process(struct op_interpreters *interpreters, struct script_process *known)
{
	if (known->process->script.interpreter->is_captured)
		op_script_capture_remove(interpreters->options.capture, known->process->pid);
	interpreters->vm_count -= !!known->process->script.interpreter->runtime.language->vm;
	release_process(known->process);
	op_table_remove(&interpreters->processes, known);
}

static bool has_ended(const struct op_process *process)
{
	return !process->living_threads || process->superseded;
}

static void add_process(struct op_interpreters *interpreters, struct op_process *process)
{
	uint64_t key = (uint32_t)process->pid;
	struct script_process *earlier = op_table_find(&interpreters->processes, &key);

	if (earlier)
		forget_process(interpreters, earlier);
	op_table_get(&interpreters->processes, &key)->process = process;
	process->references++;
	if (process->script.interpreter->runtime.language->vm) {
		interpreters->vm_count++;
		process->script.interpreter->paused_until = 0;
		return;
	}
	start_loading(interpreters);
	begin_capture(interpreters, process);
}

static void adopt_runtime(struct op_interpreters *interpreters, struct op_process *process,
			  const struct op_mapping *mapping)
{
	const struct op_runtime *runtime = mapping->image->draining.runtime;
	const struct op_code_segment code = { mapping->offset, mapping->end - mapping->start,
					      mapping->start };
	uint64_t bias;

	if (!runtime || process->script.interpreter || !op_runtime_load_bias(runtime, code, &bias))
		return;

	size_t path_size = strlen(mapping->image->path) + 1;
	struct op_interpreter *interpreter = op_alloc(1, sizeof(*interpreter) + path_size);
	uint64_t salt = ++interpreters->last_salt;

	interpreter->runtime = *runtime;
	interpreter->image = mapping->image;
	interpreter->code_address = mapping->start;
	interpreter->has_frames = interpreters->options.reads_scripts && !*runtime->problem;
	memcpy(interpreter->path, mapping->image->path, path_size);
	interpreter->paused_until = UINT64_MAX;
	interpreter->runtime.bias = bias;
	interpreter->runtime.process.globals += bias;
	interpreter->runtime.process.salt = op_digest_bytes(&salt, sizeof(salt)).low;
	process->script.interpreter = interpreter;
	op_debug("process %d runs %s", process->pid, runtime->language->title);
	if (interpreter->has_frames && !has_ended(process))
		add_process(interpreters, process);
}

static void add_candidate(struct op_interpreters *interpreters, const struct op_task *task,
			  const struct op_mapping *mapping, bool is_awaited)
{
	struct op_process *process = task->process;
	struct op_live_image *image = mapping->image;

	if (image->draining.probe_state == OP_PROBE_DONE) {
		adopt_runtime(interpreters, process, mapping);
		return;
	}
	if (image->draining.probe_state != OP_PROBE_RUNNING)
		op_probe_queue_add(&interpreters->probes, task, mapping);
	process->references++;
	process->script.awaited_probes += is_awaited;
	op_live_image_hold(image);
	op_vector_push(&interpreters->candidates,
		       ((struct candidate){ process, *mapping, is_awaited }));
}

static void search_mapping(struct op_interpreters *interpreters, const struct op_task *task,
			   const struct op_mapping *mapping)
{
	struct op_live_image *image = mapping ? mapping->image : NULL;

	if (!image || image->kind != OP_IMAGE_FILE || task->process->script.interpreter)
		return;
	if (image->draining.probe_state == OP_PROBE_UNDECIDED &&
	    !op_language_by_file_name(image->path))
		image->draining.probe_state = OP_PROBE_NOT_WANTED;
	if (image->draining.probe_state != OP_PROBE_NOT_WANTED)
		add_candidate(interpreters, task, mapping, op_language_by_file_name(image->path));
}

static void search_process(struct op_interpreters *interpreters, const struct op_task *task)
{
	struct op_process *process = task->process;

	if (process->script.is_searched)
		return;
	process->script.is_searched = true;
	for (size_t i = 0; process->space && i < process->space->count; i++)
		search_mapping(interpreters, task, &process->space->items[i]);
}

static void search_main_program(struct op_interpreters *interpreters, const struct op_task *task)
{
	const struct op_process *process = task->process;

	for (size_t i = 0; process->application && process->space && i < process->space->count;
	     i++) {
		const struct op_mapping *mapping = &process->space->items[i];

		if (mapping->image && mapping->image->draining.probe_state == OP_PROBE_NOT_WANTED &&
		    strcmp(mapping->image->path, process->application) == 0)
			add_candidate(interpreters, task, mapping, false);
	}
}

void op_interpreters_note(struct op_interpreters *interpreters, const struct op_record *record,
			  const struct op_task *task)
{
	if (record->kind == OP_RECORD_MAPPING && task->process->script.is_searched)
		search_mapping(interpreters, task,
			       op_address_space_find(task->process->space, record->mapping.start));
	else
		search_process(interpreters, task);
}

/*
 * Processes share an image, and its probe may have gone through one that has ended since. So each
 * of the others searches again, and can then reach the file in its own way.
 */
static void search_again(const struct op_interpreters *interpreters,
			 const struct candidate *candidate)
{
	struct op_process_script *script = &candidate->process->script;
	const char *path = candidate->mapping.image->path;

	if (has_ended(candidate->process))
		return;
	if (script->failed_probes < MOST_FAILED_PROBES) {
		script->failed_probes++;
		script->is_searched = false;
		script->samples = 0;
	} else if (interpreters->options.reads_scripts && op_language_by_file_name(path)) {
		op_notify(interpreters->options.notices, OP_NOTE,
			  "%s cannot be opened, so a process that runs it has native frames only",
			  path);
	}
}

void op_interpreters_update(struct op_interpreters *interpreters)
{
	struct loading *loading = &interpreters->loading;
	size_t kept = 0;

	op_probe_queue_collect(&interpreters->probes);
	op_each (candidate, &interpreters->candidates) {
		enum op_probe_state state = candidate->mapping.image->draining.probe_state;

		if (state == OP_PROBE_RUNNING) {
			interpreters->candidates.items[kept++] = *candidate;
			continue;
		}
		if (state == OP_PROBE_DONE)
			adopt_runtime(interpreters, candidate->process, &candidate->mapping);
		else
			search_again(interpreters, candidate);
		release_candidate(candidate);
	}
	interpreters->candidates.count = kept;
	if (!loading->lookup.is_done || !loading->programs)
		return;
	op_script_capture_install(interpreters->options.capture, op_take(&loading->programs),
				  &interpreters->functions);
	op_each (known, &interpreters->processes)
		begin_capture(interpreters, known->process);
}

static void finish_lookups(struct op_interpreters *interpreters)
{
	op_lookup_thread_wait(&interpreters->thread);
	op_interpreters_update(interpreters);
}

void op_interpreters_expect(struct op_interpreters *interpreters)
{
	start_loading(interpreters);
	finish_lookups(interpreters);
}

void op_interpreters_start(struct op_interpreters *interpreters)
{
	op_each (slot, &interpreters->options.machine->tasks.by_tid)
		search_process(interpreters, slot->task);
	finish_lookups(interpreters);

	/* The probes may have started the loading of the programs. */
	finish_lookups(interpreters);
}

/* Returns NULL if script stacks can be captured, or if that is not known yet. */
static const char *why_no_capture(const struct op_interpreters *interpreters)
{
	const struct loading *loading = &interpreters->loading;

	if (!interpreters->options.capture)
		return "BPF is turned off, as it is for tracepoints and probes";
	return loading->lookup.is_done && *loading->failure.message ? loading->failure.message :
								      NULL;
}

/* Only a process that gets samples is worth a notice. */
static void explain_limits(const struct op_interpreters *interpreters,
			   struct op_interpreter *interpreter)
{
	const char *title = interpreter->runtime.language->title;
	const char *why = interpreter->runtime.language->vm ? NULL : why_no_capture(interpreters);
	unsigned session = op_notices_session(interpreters->options.notices);

	if (interpreter->explained_in_session == session || !(why || *interpreter->runtime.problem))
		return;
	interpreter->explained_in_session = session;
	if (*interpreter->runtime.problem)
		op_notify(interpreters->options.notices, OP_NOTE,
			  "%s is %s, whose script frames cannot be read; it has native frames only",
			  interpreter->path, interpreter->runtime.problem);
	else
		op_notify(interpreters->options.notices,
			  interpreters->options.capture ? OP_WARNING : OP_NOTE,
			  "the %s functions of a running thread are marked as unknown, since only "
			  "BPF can read them at the moment of the sample: %s",
			  title, why);
}

static void note_vm_sample(struct op_interpreters *interpreters, struct op_interpreter *interpreter,
			   uint64_t time)
{
	interpreters->vm_sampled_at = time;
	if (interpreter->has_stalled)
		op_notify(interpreters->options.notices, OP_WARNING,
			  "the memory of a process that runs %s did not answer, so its frames are "
			  "marked as unknown for a while",
			  interpreter->runtime.language->title);
	interpreter->has_stalled = false;
}

bool op_interpreters_are_ready_for(struct op_interpreters *interpreters,
				   const struct op_placed_sample *sample)
{
	struct op_process_script *script = &sample->task->process->script;

	search_process(interpreters, sample->task);
	if (script->awaited_probes)
		op_interpreters_update(interpreters);
	if (script->awaited_probes)
		return false;
	if (!script->interpreter && script->samples < SAMPLES_BEFORE_PROBE &&
	    ++script->samples == SAMPLES_BEFORE_PROBE)
		search_main_program(interpreters, sample->task);
	if (script->interpreter && !script->interpreter->is_captured &&
	    interpreters->options.reads_scripts)
		explain_limits(interpreters, script->interpreter);
	if (op_vm_interpreter(script))
		note_vm_sample(interpreters, script->interpreter, sample->record->time);
	return true;
}

void op_interpreter_refuse(struct op_interpreter *interpreter, const char *problem)
{
	op_runtime_refuse(&interpreter->runtime, "%s", problem);
	interpreter->has_frames = false;
}

uint64_t op_interpreters_longest_delay(const struct op_interpreters *interpreters, uint64_t now)
{
	if (!interpreters->vm_count)
		return OP_MINUTE;
	return now < interpreters->vm_sampled_at + VM_IS_BUSY_FOR ? DELAY_IF_BUSY : DELAY_IF_IDLE;
}

bool op_interpreters_give_up(struct op_interpreters *interpreters)
{
	bool was_awaited = false;

	op_each (candidate, &interpreters->candidates) {
		was_awaited |= candidate->is_awaited;
		candidate->process->script.awaited_probes -= candidate->is_awaited;
		candidate->is_awaited = false;
	}
	return was_awaited;
}

void op_interpreters_sweep(struct op_interpreters *interpreters, uint64_t now)
{
	uint64_t size = 0;

	for (size_t i = interpreters->processes.count; i-- > 0;) {
		const struct op_process *process = interpreters->processes.items[i].process;

		if (has_ended(process))
			forget_process(interpreters, &interpreters->processes.items[i]);
		else if (process->script.interpreter->vm)
			size += process->script.interpreter->vm->facts.size;
	}
	op_each (known, &interpreters->processes) {
		if (known->process->script.interpreter->vm)
			op_vm_sweep(known->process->script.interpreter->vm, now, size > VM_MEMORY);
	}
	op_script_functions_sweep(&interpreters->functions, now);
}
