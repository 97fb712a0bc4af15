/*
 * The source that reads the kernel's rings. It decides when they are worth reading, and adds the
 * records that the kernel does not write: for modules, older BPF programs and unreported losses.
 */
#ifndef DAEMON_SOURCE_PERF_LIVE_SOURCE_H
#define DAEMON_SOURCE_PERF_LIVE_SOURCE_H

#include <poll.h>

#include "daemon/source/perf/sampler.h"
#include "daemon/source/source.h"

struct op_poll_list {
	OP_VECTOR_FIELDS(struct pollfd);
};

/* Changes a sample before it is handed on. Triggers use this to undo their relocation of code. */
typedef void op_sample_corrector(void *context, int32_t pid, struct op_sample *sample);

/*
 * The kernel reports a loss twice: in a PERF_RECORD_LOST, which it writes only before the ring's
 * next record, and in the totals that read() returns. The larger count is used.
 */
struct op_loss_count {
	uint64_t in_records;
	uint64_t passed_on;
};

struct op_live_source {
	struct op_source source;
	struct op_sampler sampler;
	op_sample_corrector *correct; /* or NULL */
	void *corrector_context;
	bool has_captured; /* a BPF program has been attached to the events at some time */

	/* Private. */
	struct op_notices *notices;
	struct op_ring_merge merge;
	struct op_loss_count losses[OP_RING_ROLES];
	int uevent_fd;
	bool modules_changed;
	bool knows_bpf_programs;
	unsigned blind_spot_told_in_session;
	uint64_t hotplug_checked_at;
	uint64_t tasks_held_off_until;
	uint64_t read_at;

	/*
	 * While the rings are busy, they are read at this interval, which costs less than wake-ups
	 * do. It is 0 if the rate of samples is unknown or low.
	 */
	uint64_t pace_ns;
};

/* Opens the plan's events, which take no samples yet. Call deinit even if this fails. */
int op_live_source_init(struct op_live_source *live, const struct op_plan *plan,
			enum op_sampling_start start, struct op_notices *notices,
			struct op_error *err);
void op_live_source_deinit(struct op_live_source *live);

/* From now on, tells of modules that are loaded or unloaded. */
void op_live_source_watch_modules(struct op_live_source *live);

/* Turns the task records on. */
void op_live_source_track(struct op_live_source *live);

/* Adds the descriptors to wake up for, and returns when to read again even if none is ready. */
uint64_t op_live_source_prepare_poll(struct op_live_source *live, struct op_poll_list *polled,
				     uint64_t now);

/* results is where those descriptors begin. Call this before the next read. */
void op_live_source_finish_poll(struct op_live_source *live, const struct pollfd *results);

#endif
