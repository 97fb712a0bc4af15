/*
 * Records: what a source tells the collector. Nothing here depends on perf's wire format.
 *
 * A record borrows its strings, chains, registers and stack bytes from its source, and they are
 * valid only until the handler returns.
 */
#ifndef DAEMON_SOURCE_RECORD_H
#define DAEMON_SOURCE_RECORD_H

#include "daemon/common/mapping.h"
#include "libop/session/format/thread_state.h"
#include "libop/unwind/state.h"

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

	/*
	 * These two come only with wall time. A census is the times of all threads, and then an
	 * end. A thread's times also come when it exits.
	 */
	OP_RECORD_THREAD_TIMES,
	OP_RECORD_CENSUS_END,
};

/* The CPU of a record that is about a thread that is not running. */
enum { OP_NO_CPU = -1 };

enum op_cpu_mode { OP_MODE_USER, OP_MODE_KERNEL, OP_MODE_GUEST, OP_MODE_OTHER };

/* A stack that the kernel has walked: the interrupted address, and then return addresses. */
struct op_chain {
	const uint64_t *addresses;
	size_t count;
};

struct op_branch {
	uint64_t from;
	uint64_t to;
	bool was_mispredicted;
};

/* The branches that the CPU took last before a sample, the latest first. */
struct op_branch_stack {
	const struct op_branch *items;
	uint32_t count;
	bool is_unbroken; /* no kind of branch is left out, so the code between two ran straight */
};

/* A span of time that a thread spent in one state. All zeros is none. */
struct op_stretch {
	uint64_t from;
	uint64_t until;
};

/*
 * What a sample stands for if it is not CPU time: the thread had its stack while it was off the
 * CPU. The arrays go by enum op_thread_state, since one stack serves for a wait and for the time
 * that the thread is runnable after it.
 */
struct op_off_cpu {
	enum op_wait_reason reason;

	/* A long stretch is always sampled, and stands for itself. */
	struct op_stretch exact[OP_THREAD_STATES];

	/*
	 * Short ones are sampled in proportion to their length. This is about what one stands for.
	 */
	uint64_t estimate_ns[OP_THREAD_STATES];

	/*
	 * If this is not 0, the thread is still off the CPU, and its times will have this number.
	 */
	uint64_t serial;

	/*
	 * The first argument of the system call that it waits in, such as the address of a futex.
	 */
	uint64_t first_argument;

	/* Its thread pointer, or another address in its struct pthread. 0 if that is not known. */
	uint64_t thread_pointer;

	bool lacks_stack; /* as when the thread ran again before it could be read */

	/*
	 * If this is not 0, the sample stands for no time: its thread is waking the one named here.
	 */
	int32_t woken_tid;
	const char *outsider; /* the name of such a thread if it is outside the target, or NULL */
};

/* How long a thread has spent in each state since the recording of it began. */
struct op_thread_times {
	uint64_t spent_ns[OP_THREAD_STATES];
	uint64_t lost_ns[OP_THREAD_STATES]; /* the part of that whose samples were lost */

	/* If it is off the CPU: since when, and the serial of a sample that has its stack. */
	struct op_stretch open[OP_THREAD_STATES];
	uint64_t serial;

	/*
	 * The samples of stretches up to this time come before the end of the census, if at all. An
	 * open stretch after it is left to a later sample.
	 */
	uint64_t complete_until;

	uint64_t cgroup;
	bool is_last;
	bool is_from_census; /* so it may have overtaken some of the thread's samples */
};

/* What was read of a sample's stack beyond the kernel's copy. */
struct op_captured {
	uint32_t thread; /* only of meaning to capture/capture.h */
	uint64_t stack_top; /* at which the reading was to stop, or 0 */
	struct op_stack_pages pages;
};

/* Lets a sample's stack bytes be used where they lie, after its handler has returned. */
struct op_lender {
	/* Call this from the handler. The result stands for the loan. */
	uint64_t (*borrow)(struct op_lender *lender);

	/* Loans are given back in the order in which they were made, before the next read. */
	void (*give_back)(struct op_lender *lender, uint64_t loan);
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

	/*
	 * Only the tests' simulator sets this. Its user chain is then not checked against the code.
	 */
	bool has_true_chain;

	struct op_branch_stack branches;

	/* The rest is empty unless stacks are recorded. */
	struct op_chain kernel_chain;
	struct op_chain user_chain;
	const struct op_user_registers *registers; /* those of user code, or NULL */
	const void *stack; /* the user stack, from its stack pointer upwards */
	size_t stack_size;
	struct op_lender *lender; /* of that stack, or NULL */
	const struct op_captured *captured; /* or NULL */

	/* NULL unless it was captured. Only the slots in use are there. */
	const struct op_script_stack *script;

	const struct op_off_cpu *off_cpu; /* NULL if an event of the run took the sample */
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
		const struct op_thread_times *times;
		uint64_t census_began_at;
		uint64_t gap_ended_at; /* no record from after this is missing; 0 if not known */
	};
};

typedef void op_record_handler(void *context, const struct op_record *record);

#endif
