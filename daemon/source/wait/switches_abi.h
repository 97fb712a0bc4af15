/* What switches.bpf.c shares with the collector. Define __u64 and the like before this. */
#ifndef DAEMON_SOURCE_WAIT_SWITCHES_ABI_H
#define DAEMON_SOURCE_WAIT_SWITCHES_ABI_H

/* As in enum op_thread_state. */
enum { OP_BPF_RUNNING, OP_BPF_RUNNABLE, OP_BPF_WAITING, OP_BPF_STATES };

enum { OP_BPF_LONGEST_CHAIN = 127, OP_BPF_REGISTERS = 33 };

/* The one value in the map "settings_map". Times are on CLOCK_MONOTONIC. */
struct op_bpf_settings {
	__u64 started_at; /* older accounts are stale; all of them are while this is -1 */
	__u64 period; /* of the samples of CPU time */
	__u64 cgroup; /* the id of the target's, or 0 */
	__u64 previous_census_at;
	__u64 census_at;
	__u32 is_whole_system;
	__u32 command; /* the pid that joins the target at its exec, or 0 */

	/* How many threads have run since the latest census began, and before that one. */
	__u32 active_threads;
	__u32 earlier_active_threads;

	/* How often the kernel had no memory for a thread's account. */
	__u64 refused_accounts;

	/* The collector's pid namespace, as the first census finds it. */
	__u64 pid_namespace;
	__u64 pid_level;

	/* For tests: on_switch ignores the task that comes onto the CPU. */
	__u64 misses_switches_in;
};

enum op_bpf_message_kind {
	OP_BPF_STRETCH, /* a thread is back on a CPU */
	OP_BPF_WAKER,
	OP_BPF_TIMES,
};

enum op_bpf_flag {
	OP_BPF_IN_IO_WAIT = 1,
	OP_BPF_IS_STOPPED = 2,
	OP_BPF_IS_KERNEL_THREAD = 4,
	OP_BPF_IS_32_BIT = 8,
	OP_BPF_IS_OUTSIDER = 16,
	OP_BPF_IS_LAST = 32,
	OP_BPF_HAS_REGISTERS = 64, /* in a census, they follow the chain */
};

struct op_bpf_stretch {
	__u64 from;
	__u64 until;
};

/* Goes to a perf ring, or is a row of a census. The kernel's call chain follows it. */
struct op_bpf_message {
	__u32 kind;
	__u32 flags;
	__s32 pid; /* these three are in the collector's pid namespace */
	__s32 tid;
	__s32 woken_tid;
	__s32 system_call; /* negative if it is in none */
	__u32 file_mode; /* of the descriptor in the first argument, or 0 */
	__u32 chain_length;
	__u64 first_argument;
	__u64 thread_pointer;
	__u64 time;
	__u64 cgroup;
	__u64 serial; /* one more than the number of times that the thread has been given a CPU */
	struct op_bpf_stretch stretches[OP_BPF_STATES];
	union {
		__u64 estimate_ns[OP_BPF_STATES];
		__u64 spent_ns[OP_BPF_STATES];
		char comm[16];
	};
	__u64 lost_ns[OP_BPF_STATES];
};

#endif
