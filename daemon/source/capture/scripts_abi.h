/* What scripts.bpf.c and the collector share, apart from what a walk needs. */
#ifndef DAEMON_SOURCE_CAPTURE_SCRIPTS_ABI_H
#define DAEMON_SOURCE_CAPTURE_SCRIPTS_ABI_H

enum { OP_MOST_SCRIPT_PROCESSES = 16384 };

/* These are fixed before the programs are loaded. */
struct op_script_constants {
	__u32 pid_namespace; /* the inode number of the collector's, or 0 for the first one */
	__u32 most_frames;
	__u32 scratch_for_a_cpu;
};

#endif
