/* What switches.bpf.c reads from a task. These run in the kernel. */
#ifndef DAEMON_SOURCE_WAIT_TASK_FACTS_H
#define DAEMON_SOURCE_WAIT_TASK_FACTS_H

#include "daemon/source/bpf/kernel_types.h"

#include <stdbool.h>

#include "daemon/source/wait/switches_abi.h"

static void take_own_pid_namespace(struct op_bpf_settings *settings)
{
	const struct pid *pid = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);
	__u64 level = BPF_CORE_READ(pid, level);
	const struct upid *own = op_pid_at_level(pid, level);

	settings->pid_level = level;
	settings->pid_namespace = (__u64)BPF_CORE_READ(own, ns);
}

/* The task's id as the collector sees it, or 0 if it is outside that pid namespace. */
static __s32 visible_id(const struct op_bpf_settings *settings, const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const struct upid *number = op_pid_at_level(pid, settings->pid_level);

	if (BPF_CORE_READ(pid, level) < settings->pid_level ||
	    (__u64)BPF_CORE_READ(number, ns) != settings->pid_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static const void *read_pointer(const void *array, __u64 index)
{
	const void *pointer = NULL;

	bpf_probe_read_kernel(&pointer, sizeof(pointer), (const void *const *)array + index);
	return pointer;
}

/* The task's perf_event cgroup, or NULL if the kernel lacks that controller. */
static const struct cgroup_subsys_state *perf_cgroup(const struct task_struct *task)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
		return NULL;

	const struct css_set *set = BPF_CORE_READ(task, cgroups);

	return read_pointer(&set->subsys[0],
			    bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
}

static __u64 cgroup_id(const struct cgroup_subsys_state *state)
{
	return BPF_CORE_READ(state, cgroup, kn, id);
}

static bool is_within_cgroup(const struct task_struct *task, __u64 id)
{
	enum { DEEPEST = 32 };
	const struct cgroup_subsys_state *state = perf_cgroup(task);

	for (int depth = 0; state && depth < DEEPEST; depth++) {
		if (cgroup_id(state) == id)
			return true;
		state = BPF_CORE_READ(state, parent);
	}
	return false;
}

/* The field's size differs between kernels, and this way of reading it adapts to that. */
static bool is_on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __u32 mode_of_file(const struct task_struct *task, __u64 fd)
{
	const struct fdtable *table = BPF_CORE_READ(task, files, fdt);

	if ((__u32)fd >= BPF_CORE_READ(table, max_fds))
		return 0;

	const struct file *file = read_pointer(BPF_CORE_READ(table, fd), (__u32)fd);

	return BPF_CORE_READ(file, f_inode, i_mode);
}

static const void *user_registers(struct task_struct *task)
{
	return (const void *)bpf_task_pt_regs(task); // NOLINT(performance-no-int-to-ptr)
}

static void describe_x86_call(struct op_bpf_message *message, struct task_struct *task)
{
	enum { CODE_SEGMENT_64 = 0x33 };
	const struct pt_regs___x86 *saved = user_registers(task);
	__u16 code_segment = 0;

	/* cs follows ip. Read it by position, since its field's type differs between kernels. */
	bpf_probe_read_kernel(&code_segment, sizeof(code_segment), &saved->ip + 1);
	message->flags |= code_segment != CODE_SEGMENT_64 ? OP_BPF_IS_32_BIT : 0;
	message->system_call = (__s32)BPF_CORE_READ(saved, orig_ax);
	message->first_argument = BPF_CORE_READ(saved, di);
}

static void describe_arm64_call(struct op_bpf_message *message, struct task_struct *task)
{
	enum { MODE_32_BIT = 0x10 };
	const struct pt_regs___arm64 *saved = user_registers(task);

	message->flags |= BPF_CORE_READ(saved, pstate) & MODE_32_BIT ? OP_BPF_IS_32_BIT : 0;
	message->system_call = BPF_CORE_READ(saved, syscallno);
	message->first_argument = BPF_CORE_READ(saved, orig_x0);
}

static void describe_call(struct op_bpf_message *message, struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER)) {
		message->flags |= OP_BPF_IS_KERNEL_THREAD;
		return;
	}
	if (op_is_x86())
		describe_x86_call(message, task);
	else
		describe_arm64_call(message, task);
	message->file_mode = mode_of_file(task, message->first_argument);
	message->thread_pointer = op_thread_pointer(task);
}

/* In the order of a perf sample, which on arm64 is also that of struct pt_regs. */
static void copy_registers(__u64 registers[OP_BPF_REGISTERS], struct task_struct *task)
{
	const struct pt_regs___x86 *saved = user_registers(task);

	if (!op_is_x86()) {
		bpf_probe_read_kernel(registers, OP_BPF_REGISTERS * sizeof(*registers), saved);
		return;
	}

	const void *const fields[] = { &saved->ax,  &saved->bx,	 &saved->cx,  &saved->dx,
				       &saved->si,  &saved->di,	 &saved->bp,  &saved->sp,
				       &saved->ip,  &saved->r8,	 &saved->r9,  &saved->r10,
				       &saved->r11, &saved->r12, &saved->r13, &saved->r14,
				       &saved->r15 };

#pragma unroll
	for (unsigned i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		bpf_probe_read_kernel(&registers[i], sizeof(*registers), fields[i]);
}

#endif
