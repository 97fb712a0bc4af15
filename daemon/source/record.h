/*
 * Records: what a source tells the collector. Nothing here depends on perf's wire format.
 *
 * A record borrows its strings, chains, registers and stack bytes from its source, and they are
 * valid only until the handler returns.
 */
#ifndef DAEMON_SOURCE_RECORD_H
#define DAEMON_SOURCE_RECORD_H

#include "daemon/common/mapping.h"
#include "libop/unwind/registers.h"

enum op_record_kind {
	OP_RECORD_SAMPLE,

	/* These five are the task records. */
	OP_RECORD_MAPPING,
	OP_RECORD_FORK,
	OP_RECORD_EXEC,
	OP_RECORD_RENAME,
	OP_RECORD_EXIT,

	OP_RECORD_CGROUP, /* a new cgroup */

	/* A BPF program or trampoline, as a mapping. Its path is its name, or NULL at unload. */
	OP_RECORD_KERNEL_FUNCTION,

	OP_RECORD_UNLISTED_FUNCTIONS, /* there may be kernel functions that no record tells of */
	OP_RECORD_MODULES, /* a module may have been loaded or unloaded */
	OP_RECORD_THROTTLE,
	OP_RECORD_UNTHROTTLE,
	OP_RECORD_LOST_SAMPLES, /* a ring was full */
	OP_RECORD_LOST_TASK_RECORDS,
	OP_RECORD_DISCARDED_SAMPLES, /* the PMU's driver dropped them before they reached a ring */
	OP_RECORD_GAP, /* from here on, task records may be missing */
};

enum op_cpu_mode { OP_MODE_USER, OP_MODE_KERNEL, OP_MODE_GUEST, OP_MODE_OTHER };

/* A stack that the kernel has walked: the interrupted address, and then return addresses. */
struct op_chain {
	const uint64_t *addresses;
	size_t count;
};

struct op_sample {
	uint64_t address; /* of the sampled instruction */
	uint64_t period; /* how many events the sample stands for */
	uint64_t cgroup; /* an id; 0 if the kernel gives none */
	uint64_t counter; /* the kernel's id for the perf event that took it */
	enum op_cpu_mode mode;

	/* The address is exact (PEBS, IBS), but the stack may be from a few instructions later. */
	bool is_precise;

	/* Its ring is nearly full, so its stack is not walked, to let the collector catch up. */
	bool is_under_overload;

	/* The rest is empty unless stacks are recorded. */
	struct op_chain kernel_chain;
	struct op_chain user_chain;
	const struct op_user_registers *registers; /* those of user code, or NULL */
	const void *stack; /* the user stack, from its stack pointer upwards */
	size_t stack_size;
	bool is_32_bit; /* a 32-bit program on a 64-bit kernel */
};

struct op_record {
	enum op_record_kind kind;
	uint64_t time;
	int cpu;
	int32_t pid;
	int32_t tid;
	uint32_t event; /* of a sample or a throttle: an index into the run's events */
	union {
		struct op_sample sample;
		struct op_mapping_record mapping;
		struct {
			int32_t pid;
			int32_t tid;
		} parent; /* of a fork */
		const char *comm; /* the new name, after an exec or a rename */
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		uint64_t lost; /* how many */
	};
};

typedef void op_record_handler(void *context, const struct op_record *record);

#endif
