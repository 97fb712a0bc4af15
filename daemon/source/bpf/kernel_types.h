/*
 * The parts of the kernel's types that our BPF programs read. libbpf finds the fields by name in
 * the running kernel's BTF (CO-RE), so neither their order nor the other fields matter.
 */
#ifndef DAEMON_SOURCE_BPF_KERNEL_TYPES_H
#define DAEMON_SOURCE_BPF_KERNEL_TYPES_H

#include "daemon/source/bpf/kernel_abi.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <stdbool.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Bits of a task's __state and flags. */
enum {
	TASK_RUNNING = 0,
	TASK_STOPPED = 0x4,
	TASK_TRACED = 0x8,
	TASK_DEAD = 0x80,
	TASK_FROZEN = 0x8000,
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000,
};

/* libbpf matches this by name. */
enum cgroup_subsys_id { perf_event_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long pcount;
};

struct task_struct {
	unsigned __state;
	unsigned flags;
	int on_cpu;
	int pid;
	unsigned in_iowait : 1;
	char comm[16];
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
	struct css_set *cgroups;
};

/* libbpf ignores what follows the three underscores, and takes the one that fits. */
struct pt_regs___x86 {
	unsigned long ax, bx, cx, dx, si, di, bp, sp, ip;
	unsigned long r8, r9, r10, r11, r12, r13, r14, r15;
	unsigned long orig_ax;
};

struct pt_regs___arm64 {
	__u64 pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_struct___x86 {
	unsigned long fsbase;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static inline const struct upid *op_pid_at_level(const struct pid *pid, __u64 level)
{
	return (const void *)((const char *)&pid->numbers[0] +
			      level * bpf_core_type_size(struct upid));
}

/* The only other architecture that we run on is arm64. */
static inline bool op_is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)NULL)->orig_ax);
}

static inline __u64 op_thread_pointer(const struct task_struct *task)
{
	if (op_is_x86())
		return BPF_CORE_READ((const struct task_struct___x86 *)task, thread.fsbase);
	return BPF_CORE_READ((const struct task_struct___arm64 *)task, thread.uw.tp_value);
}

#endif
