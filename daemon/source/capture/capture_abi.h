/* What capture.bpf.c and the collector share. Define __u32 and __u64 before including it. */
#ifndef DAEMON_SOURCE_CAPTURE_CAPTURE_ABI_H
#define DAEMON_SOURCE_CAPTURE_CAPTURE_ABI_H

enum {
	OP_CAPTURE_PAGE_SIZE = 4096, /* no machine has smaller ones */
	OP_CAPTURE_MOST_PAGES = 64, /* above the stack pointer, read or not */
	OP_CAPTURE_MOST_NAMES = 64,
	OP_CAPTURE_NAME_SIZE = 16,
};

/* These are fixed before the program is loaded. */
struct op_capture_constants {
	__u32 stack_pointer_offset; /* in struct pt_regs */
	__u32 copy_size; /* of the kernel's own copy of the stack */
};

/* Comes first for each sample. Its pages follow, though other CPUs' messages may come between. */
struct op_capture_header {
	__u32 cpu;
	__u32 thread; /* its id in the first pid namespace */
	__u64 began_at; /* on CLOCK_MONOTONIC */
	__u64 ended_at;
	__u64 stack_pointer;
	__u64 stack_top; /* as the collector has given it, or 0 */
};

struct op_capture_page {
	__u32 cpu;
	__u32 unused;
	__u64 address;
	__u8 bytes[OP_CAPTURE_PAGE_SIZE];
};

#endif
