#include "daemon/source/capture/script_programs.h"

#if defined(HAVE_BPF) && (defined(__x86_64__) || defined(__aarch64__))

#include <bpf/bpf.h>
#include <sys/stat.h>

#include "daemon/host/live/proc.h"
#include "daemon/source/bpf/object.h"
#include "daemon/source/capture/scripts_abi.h"

OP_EMBED_BPF_OBJECT(op_scripts_object, "daemon/source/capture/scripts.bpf.o");

struct op_script_programs {
	struct bpf_object *object;
	struct bpf_program *by_occasion[OP_SCRIPT_OCCASIONS];
	struct ring_buffer *messages;
};

static struct bpf_map *map_named(const struct op_script_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static uint32_t own_pid_namespace(void)
{
	struct stat status;

	return op_in_pid_namespace("") && stat("/proc/self/ns/pid", &status) == 0 ?
		       (uint32_t)status.st_ino :
		       0;
}

static void choose_programs(struct op_script_programs *programs, enum op_switch_hook hook)
{
	const char *const names[OP_SCRIPT_OCCASIONS] = {
		[OP_AT_SAMPLE] = "at_sample",
		[OP_AFTER_WAIT] = hook == OP_SWITCH_KPROBE ? "after_wait_probe" : "after_wait",
		[OP_AT_WAKEUP] = "at_wakeup",
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, programs->object)
		bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < (hook ? OP_SCRIPT_OCCASIONS : 1); i++) {
		programs->by_occasion[i] =
			bpf_object__find_program_by_name(programs->object, names[i]);
		bpf_program__set_autoload(programs->by_occasion[i], true);
	}
}

static int load(struct op_script_programs *programs,
		const struct op_script_program_options *options, struct op_error *err)
{
	const struct op_script_constants constants = {
		.pid_namespace = own_pid_namespace(),
		.most_frames = options->wants_callers ? OP_SCRIPT_MOST_SLOTS : 1,
		.scratch_for_a_cpu = options->switch_hook ? OP_SCRIPT_OCCASIONS : 1,
	};

	programs->object = op_bpf_object_open(op_scripts_object_start, op_scripts_object_end, err);
	if (!programs->object)
		return -1;
	choose_programs(programs, options->switch_hook);
	bpf_map__set_initial_value(map_named(programs, ".rodata"), &constants, sizeof(constants));
	bpf_map__set_max_entries(map_named(programs, "messages"), (uint32_t)options->ring_size);
	bpf_map__set_max_entries(map_named(programs, "scratch"),
				 (uint32_t)libbpf_num_possible_cpus() *
					 constants.scratch_for_a_cpu);
	if (bpf_object__load(programs->object) < 0)
		return op_bpf_fail_to("load", err);
	programs->messages = ring_buffer__new(bpf_map__fd(map_named(programs, "messages")),
					      options->handle, options->context, NULL);
	return programs->messages ? 0 : op_bpf_fail_to("set up", err);
}

struct op_script_programs *op_script_programs_load(const struct op_script_program_options *options,
						   struct op_error *err)
{
	struct op_script_programs *programs = op_new(struct op_script_programs);

	if (load(programs, options, err) < 0)
		op_script_programs_destroy(op_take(&programs));
	return programs;
}

void op_script_programs_destroy(struct op_script_programs *programs)
{
	if (!programs)
		return;
	ring_buffer__free(programs->messages);
	bpf_object__close(programs->object);
	free(programs);
}

int op_script_programs_fd(const struct op_script_programs *programs,
			  enum op_script_occasion occasion)
{
	return bpf_program__fd(programs->by_occasion[occasion]);
}

void op_script_programs_read(struct op_script_programs *programs)
{
	ring_buffer__consume(programs->messages);
}

int op_script_programs_set_process(struct op_script_programs *programs, int32_t pid,
				   const struct op_script_process *process)
{
	int processes = bpf_map__fd(map_named(programs, "processes"));
	int result = process ? bpf_map_update_elem(processes, &pid, process, BPF_ANY) :
			       bpf_map_delete_elem(processes, &pid);

	return result < 0 ? -1 : 0;
}

#else

struct op_script_programs *op_script_programs_load(const struct op_script_program_options *options,
						   struct op_error *err)
{
	(void)options;
	op_error_set(err, 0, "this build of opscope has no BPF");
	return NULL;
}

/* There are never programs to call the others with. */
void op_script_programs_destroy(struct op_script_programs *programs)
{
	(void)programs;
}

int op_script_programs_fd(const struct op_script_programs *programs,
			  enum op_script_occasion occasion)
{
	(void)programs;
	(void)occasion;
	return -1;
}

void op_script_programs_read(struct op_script_programs *programs)
{
	(void)programs;
}

int op_script_programs_set_process(struct op_script_programs *programs, int32_t pid,
				   const struct op_script_process *process)
{
	(void)programs;
	(void)pid;
	(void)process;
	return -1;
}

#endif
