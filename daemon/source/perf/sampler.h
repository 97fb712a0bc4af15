/* The open events of a plan, on every CPU and thread that it covers. */
#ifndef DAEMON_SOURCE_PERF_SAMPLER_H
#define DAEMON_SOURCE_PERF_SAMPLER_H

#include "daemon/source/capture/program.h"
#include "daemon/source/perf/ring_set.h"
#include "libop/session/format/window.h"

struct op_open_event {
	int fd;
	int link_fd; /* to the capture program, or -1 */
	uint64_t id; /* the kernel's, which its records carry */
	int cpu;
	enum op_ring_role role;
	uint32_t event; /* an index into the run's, or OP_BPF_OUTPUT */
	bool is_for_all_tasks; /* so it dies when its CPU goes offline */
	bool for_kernel_functions; /* it writes PERF_RECORD_KSYMBOL to the task ring */
	uint64_t last_enabled_ns;
};

struct op_open_events {
	OP_VECTOR_FIELDS(struct op_open_event);
};

/* The sampling events of one thread, which no other inherits. */
struct op_sampled_thread {
	uint64_t key;
	struct op_open_events events;
	bool is_on;
};

struct op_counter {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost; /* 0 without OP_FEATURE_LOST_COUNTS */
};

/* When the sampling of a command begins. */
enum op_sampling_start {
	OP_SAMPLE_WHEN_ENABLED,
	OP_SAMPLE_AT_EXEC,
	OP_SAMPLE_BY_THREAD, /* when enabled, and then only the threads that are switched on */
};

struct op_sampler {
	const struct op_plan *plan;
	struct op_ring_set rings;
	struct op_record_layout layout;
	struct op_open_events events;
	OP_VECTOR(uint64_t) closed_ids; /* their last records may still be in the rings */
	bool enabled[OP_RING_ROLES];
	int attached_fd; /* of a BPF program, or -1 */

	bool is_by_thread;
	OP_TABLE(struct op_sampled_thread) threads;
	struct op_counter of_ended_threads[OP_MAX_EVENTS];

	/* Threads began during the attach, so some may have inherited events and got their own. */
	bool may_duplicate;
};

/* For a command, task records begin at its exec. */
int op_sampler_init(struct op_sampler *sampler, const struct op_plan *plan,
		    enum op_sampling_start start, struct op_notices *notices, struct op_error *err);
void op_sampler_deinit(struct op_sampler *sampler);

/* Opens an OP_BPF_OUTPUT event for each ring, now and whenever a CPU comes online. */
int op_sampler_open_outputs(struct op_sampler *sampler, op_message_decoder *decode, void *context,
			    struct op_error *err);

/*
 * Has the program run with each sample, or no longer if it is -1. Of the threads that inherit
 * their events, this reaches only those that begin later. Returns 0, or an errno.
 */
int op_sampler_attach(struct op_sampler *sampler, int program_fd);

void op_sampler_enable(struct op_sampler *sampler, enum op_ring_role role, bool enable);

/* With OP_SAMPLE_BY_THREAD. A thread gets its events when it is first switched on. */
int op_sampler_start_thread(struct op_sampler *sampler, pid_t tid, struct op_error *err);
void op_sampler_stop_thread(struct op_sampler *sampler, pid_t tid);
void op_sampler_forget_thread(struct op_sampler *sampler, pid_t tid);

/* Call after the rings have been drained. */
void op_sampler_forget_closed_events(struct op_sampler *sampler);

/* Reopens the events of CPUs that have come online. True if there were any. */
bool op_sampler_follow_hotplug(struct op_sampler *sampler, struct op_notices *notices);

enum { OP_ALL_EVENTS = -1 };

/* Summed over CPUs and threads. */
struct op_counter op_sampler_read(const struct op_sampler *sampler, enum op_ring_role role,
				  int event);

/* Since it was opened. Zero for an event that needs no counter. */
struct op_event_time op_sampler_event_time(const struct op_sampler *sampler, size_t index);

#endif
