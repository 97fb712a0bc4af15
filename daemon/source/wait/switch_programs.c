#include "daemon/source/wait/switch_programs.h"

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "daemon/common/clock.h"
#include "daemon/common/settings.h"
#include "daemon/source/bpf/object.h"
#include "libop/image/kernel/kallsyms.h"
#include "libutil/file.h"

OP_EMBED_BPF_OBJECT(op_switches_object, "daemon/source/wait/switches.bpf.o");

#define STOPPED UINT64_MAX

/* The function in which a switch ends. Compilers add suffixes to its name. */
#define LAST_OF_SWITCH "finish_task_switch"

static struct bpf_program *program_named(const struct op_switch_programs *programs,
					 const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static int map_named(const struct op_switch_programs *programs, const char *name)
{
	return bpf_object__find_map_fd_by_name(programs->object, name);
}

static int load(struct op_switch_programs *programs, bool has_tracepoint, struct op_error *err)
{
	programs->object =
		op_bpf_object_open(op_switches_object_start, op_switches_object_end, err);
	if (!programs->object)
		return -1;
	programs->hook = has_tracepoint ? OP_SWITCH_TRACEPOINT : OP_SWITCH_KPROBE;
	bpf_program__set_autoload(
		program_named(programs, has_tracepoint ? "after_switch_probe" : "after_switch"),
		false);
	return bpf_object__load(programs->object) < 0 ? op_bpf_fail_to("load", err) : 0;
}

static struct bpf_link *attach(const struct bpf_program *program)
{
	if (bpf_program__type(program) != BPF_PROG_TYPE_KPROBE)
		return bpf_program__attach(program);

	auto_free char *name = op_kallsyms_find_clone("", LAST_OF_SWITCH);

	return bpf_program__attach_kprobe(program, false, name ?: LAST_OF_SWITCH);
}

static int attach_all(struct op_switch_programs *programs, struct op_error *err)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, programs->object)
	{
		struct bpf_link *link = bpf_program__autoload(program) ? attach(program) : NULL;

		if (link)
			op_vector_push(&programs->links, link);
		else if (bpf_program__autoload(program))
			return op_bpf_fail_to("attach", err);
		if (program == program_named(programs, "census"))
			programs->census = link;
	}
	return 0;
}

static int map_settings(struct op_switch_programs *programs, const struct op_plan *plan,
			struct op_error *err)
{
	void *mapped = mmap(NULL, sizeof(*programs->settings), PROT_READ | PROT_WRITE, MAP_SHARED,
			    map_named(programs, "settings_map"), 0);
	struct stat cgroup = { 0 };

	if (mapped == MAP_FAILED)
		return op_bpf_fail_to("set up", err);
	if (plan->cgroup_fd >= 0)
		fstat(plan->cgroup_fd, &cgroup);
	programs->settings = mapped;
	*programs->settings = (struct op_bpf_settings){
		.started_at = STOPPED,
		.period = plan->events.items[0].period,
		.cgroup = cgroup.st_ino,
		.is_whole_system = plan->target.kind == OP_TARGET_SYSTEM,
		.command = plan->target.kind == OP_TARGET_COMMAND ? (uint32_t)plan->target.pid : 0,
		.misses_switches_in = op_is_disabled("switches-in"),
	};
	return 0;
}

/* Runs a census only to open the threads' accounts, and discards its rows. */
static int run_census_unread(struct op_switch_programs *programs, struct op_error *err)
{
	auto_close int fd = op_switch_programs_begin_census(programs, op_record_clock(), err);
	char rows[4096];

	for (ssize_t size = 1; fd >= 0 && (size > 0 || (size < 0 && errno == EAGAIN));)
		size = read(fd, rows, sizeof(rows));
	return fd < 0 ? -1 : 0;
}

int op_switch_programs_init(struct op_switch_programs *programs, const struct op_plan *plan,
			    struct op_error *err)
{
	/* Trying costs less than reading the kernel's BTF once more to look for the tracepoint. */
	if (load(programs, true, err) < 0) {
		bpf_object__close(op_take(&programs->object));
		if (err->kind == OP_ERROR_DENIED || load(programs, false, err) < 0)
			return -1;
	}
	if (map_settings(programs, plan, err) < 0 || attach_all(programs, err) < 0)
		return -1;

	/* This census learns our pid namespace, which is needed to recognize the command's exec. */
	return run_census_unread(programs, err);
}

void op_switch_programs_deinit(struct op_switch_programs *programs)
{
	op_each (link, &programs->links)
		bpf_link__destroy(*link);
	op_vector_deinit(&programs->links);
	if (programs->settings)
		munmap(programs->settings, sizeof(*programs->settings));
	bpf_object__close(programs->object);
}

void op_switch_programs_connect(const struct op_switch_programs *programs,
				const struct op_sampler *sampler)
{
	op_each (event, &sampler->events) {
		const char *map = event->role == OP_SAMPLE_RING ? "stack_outputs" : "times_outputs";

		if (event->event == OP_BPF_OUTPUT)
			bpf_map_update_elem(map_named(programs, map), &event->cpu, &event->fd,
					    BPF_ANY);
	}
}

void op_switch_programs_add_scripts(struct op_switch_programs *programs,
				    const struct op_script_capture *scripts)
{
	if (programs->has_scripts || op_script_capture_wanted_fd(scripts, OP_AFTER_WAIT) < 0)
		return;
	programs->has_scripts = true;
	op_bpf_set_tail_call(programs->object, "wait_scripts",
			     op_script_capture_wanted_fd(scripts, OP_AFTER_WAIT));
	op_bpf_set_tail_call(programs->object, "wakeup_scripts",
			     op_script_capture_wanted_fd(scripts, OP_AT_WAKEUP));
}

int op_switch_programs_start(struct op_switch_programs *programs, const struct op_pids *pids,
			     struct op_error *err)
{
	int map = map_named(programs, "first_processes");
	size_t count = pids ? pids->count : 0;

	for (size_t i = 0; i < count; i++) {
		if (bpf_map_update_elem(map, &pids->items[i], &(uint8_t){ 1 }, BPF_ANY) < 0)
			return op_fail_os(err, errno, "cannot follow %zu processes", count);
	}
	programs->settings->started_at = op_record_clock();

	int result = run_census_unread(programs, err);

	/* Forget the pids, since they may be reused. */
	for (size_t i = 0; i < count; i++)
		bpf_map_delete_elem(map, &pids->items[i]);
	return result;
}

void op_switch_programs_stop(struct op_switch_programs *programs)
{
	programs->settings->started_at = STOPPED;
}

int op_switch_programs_begin_census(struct op_switch_programs *programs, uint64_t now,
				    struct op_error *err)
{
	struct op_bpf_settings *settings = programs->settings;
	int fd = bpf_iter_create(bpf_link__fd(programs->census));

	if (fd < 0)
		return op_fail_os(err, errno, "cannot list the threads");
	settings->earlier_active_threads = settings->active_threads;
	settings->active_threads = 0;
	settings->previous_census_at = settings->census_at;
	settings->census_at = now;
	return fd;
}

#endif
