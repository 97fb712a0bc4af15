/*
 * Runs as a sample is taken in a process that runs a script, and sends the script's stack. With the
 * first frame of a function it sends the names too, since they may be freed soon after.
 */
#include "daemon/source/bpf/kernel_types.h"

#include "daemon/script/walk/walk.h"
#include "daemon/source/capture/scripts_abi.h"

/* Only a program under the kernel's licence may read memory, so this one is GPL-2.0-or-later. */
char licence_name[] SEC("license") = "GPL";

enum { TAKE_THE_SAMPLE = 1, DEFINED_SLOTS = 1 << 16, HINT_SLOTS = 1 << 12 };

const volatile struct op_script_constants constants;

/* By pid, as the collector sees it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, OP_MOST_SCRIPT_PROCESSES);
	__type(key, __s32);
	__type(value, struct op_script_process);
} processes SEC(".maps");

/* The programs can interrupt each other, so each has its own on each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct script_walk);
} scratch SEC(".maps");

/* These two are direct-mapped caches. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, DEFINED_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} defined SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, HINT_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} hints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} messages SEC(".maps");

WALK_INLINE bool read_memory(struct script_walk *walk, void *bytes, __u32 size, __u64 address)
{
	(void)walk;
	return bpf_probe_read_user(bytes, size, (const void *)address) == 0; // NOLINT
}

WALK_INLINE __u64 *find_mark(const struct script_walk *walk)
{
	__u32 slot = mix(walk->code.id.shape, walk->code.id.content) % DEFINED_SLOTS;

	return bpf_map_lookup_elem(&defined, &slot);
}

/* A function is defined again when its mark changes. Marks change at staggered times. */
WALK_INLINE __u64 current_mark(const struct script_walk *walk)
{
	__u64 hash = mix(walk->code.id.content, walk->code.id.shape);

	return hash ^ (walk->stack.header.began_at + hash) >> OP_DEFINITION_LIFETIME_BITS;
}

WALK_INLINE bool is_defined(struct script_walk *walk)
{
	const __u64 *mark = find_mark(walk);

	return mark && *mark == current_mark(walk);
}

WALK_INLINE void send_definition(struct script_walk *walk, __u32 size)
{
	__u64 *mark = find_mark(walk);
	__u64 checked = size;

	PIN(checked);
	if (mark && checked <= sizeof(walk->definition) &&
	    bpf_ringbuf_output(&messages, &walk->definition, checked, BPF_RB_NO_WAKEUP) == 0)
		*mark = current_mark(walk);
}

/* 0 if the task is outside the collector's pid namespace. */
WALK_INLINE __s32 id_in_namespace(const struct task_struct *task)
{
	enum { DEEPEST = 8 };
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 levels = BPF_CORE_READ(pid, level);

	for (__u64 level = 1; level <= DEEPEST && level <= levels; level++) {
		const struct upid *number = op_pid_at_level(pid, level);

		if (BPF_CORE_READ(number, ns, ns.inum) == constants.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

WALK_INLINE __s32 current_pid(void)
{
	if (!constants.pid_namespace)
		return (__s32)(bpf_get_current_pid_tgid() >> 32);
	return id_in_namespace(BPF_CORE_READ(bpf_get_current_task_btf(), group_leader));
}

WALK_INLINE __s32 current_tid(void)
{
	if (!constants.pid_namespace)
		return (__s32)bpf_get_current_pid_tgid();
	return id_in_namespace(bpf_get_current_task_btf());
}

WALK_INLINE struct walk_thread describe_thread(void)
{
	enum { PHP_REGISTER_ON_ARM64 = 28 };
	struct task_struct *task = bpf_get_current_task_btf();
	const void *saved = (const void *)bpf_task_pt_regs(task); // NOLINT
	struct walk_thread thread = { op_thread_pointer(task), .has_data_above = !op_is_x86() };

	if (op_is_x86())
		thread.instruction_register =
			BPF_CORE_READ((const struct pt_regs___x86 *)saved, r15);
	else
		bpf_probe_read_kernel(&thread.instruction_register, sizeof(__u64),
				      (const __u64 *)saved + PHP_REGISTER_ON_ARM64);
	return thread;
}

WALK_INLINE void send_stack(struct script_walk *walk)
{
	__u64 count = walk->stack.header.count;

	PIN(count);
	if (count <= OP_SCRIPT_MOST_SLOTS)
		bpf_ringbuf_output(&messages, &walk->stack, op_script_stack_size(count),
				   BPF_RB_NO_WAKEUP);
}

WALK_INLINE void capture(enum op_script_occasion occasion)
{
	const struct op_script_process *process =
		bpf_map_lookup_elem(&processes, &(__s32){ current_pid() });

	if (!process)
		return;

	__u32 cpu = bpf_get_smp_processor_id();
	__s32 tid = current_tid();
	struct script_walk *walk = bpf_map_lookup_elem(
		&scratch, &(__u32){ cpu * constants.scratch_for_a_cpu + occasion });
	__u64 *hint = bpf_map_lookup_elem(&hints, &(__u32){ (__u32)tid % HINT_SLOTS });

	if (!walk || !hint)
		return;
	walk->process = *process;
	walk->thread = describe_thread();
	walk->thread.hint = *hint;
	reset_walk(walk);
	walk->stack.header.cpu = cpu;
	walk->stack.header.occasion = occasion;
	walk->stack.header.tid = tid;
	walk->stack.header.began_at = bpf_ktime_get_ns();
	walk_script_stack(walk, constants.most_frames);
	walk->stack.header.ended_at = bpf_ktime_get_ns();
	*hint = walk->thread.hint;
	send_stack(walk);
}

SEC("perf_event")
int at_sample(void *context)
{
	(void)context;
	capture(OP_AT_SAMPLE);
	return TAKE_THE_SAMPLE;
}

/* The programs in switches.bpf.c jump to these, which must be of the same types as they are. */
SEC("tp_btf/sched_exit_tp")
int after_wait(void *context)
{
	(void)context;
	capture(OP_AFTER_WAIT);
	return 0;
}

SEC("kprobe")
int after_wait_probe(void *context)
{
	(void)context;
	capture(OP_AFTER_WAIT);
	return 0;
}

SEC("tp_btf/sched_waking")
int at_wakeup(void *context)
{
	(void)context;
	capture(OP_AT_WAKEUP);
	return 0;
}
