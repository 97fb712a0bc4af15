/* Loads and controls the BPF programs of switches.bpf.c. */
#ifndef DAEMON_SOURCE_WAIT_SWITCH_PROGRAMS_H
#define DAEMON_SOURCE_WAIT_SWITCH_PROGRAMS_H

#include <linux/types.h>

#include "daemon/host/host.h"
#include "daemon/source/capture/script_capture.h"
#include "daemon/source/perf/sampler.h"
#include "daemon/source/wait/switches_abi.h"

/* All zeros is one that is not loaded. */
struct op_switch_programs {
	struct bpf_object *object;
	OP_VECTOR(struct bpf_link *) links;
	struct bpf_link *census;
	struct op_bpf_settings *settings; /* mapped from the kernel */
	enum op_switch_hook hook;
	bool has_scripts;
};

/*
 * Loads and attaches the programs, which stay idle until started. Call deinit even if this fails.
 */
int op_switch_programs_init(struct op_switch_programs *programs, const struct op_plan *plan,
			    struct op_error *err);
void op_switch_programs_deinit(struct op_switch_programs *programs);

/* Has the programs send their messages to the sampler's output events. */
void op_switch_programs_connect(const struct op_switch_programs *programs,
				const struct op_sampler *sampler);

/*
 * Makes them tail-call the programs that capture script stacks, once needed. scripts may be NULL.
 */
void op_switch_programs_add_scripts(struct op_switch_programs *programs,
				    const struct op_script_capture *scripts);

/* Starts all accounts from zero. If pids is not NULL, those processes join the target. */
int op_switch_programs_start(struct op_switch_programs *programs, const struct op_pids *pids,
			     struct op_error *err);
void op_switch_programs_stop(struct op_switch_programs *programs);

/* Returns a descriptor to read the rows from. */
int op_switch_programs_begin_census(struct op_switch_programs *programs, uint64_t now,
				    struct op_error *err);

#endif
