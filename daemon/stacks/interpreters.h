/*
 * Finds the processes that run scripts, and has their script stacks captured. A file is looked into
 * when it is mapped if it has a runtime's name, and any other program once it has had some samples.
 */
#ifndef DAEMON_STACKS_INTERPRETERS_H
#define DAEMON_STACKS_INTERPRETERS_H

#include "daemon/common/notices.h"
#include "daemon/host/lookup.h"
#include "daemon/machine/machine.h"
#include "daemon/source/capture/script_capture.h"

/* A runtime in one process, which owns this. */
struct op_interpreter {
	struct op_runtime runtime; /* with the process's own address and salt */
	const struct op_live_image *image; /* only to compare with, since it may be unmapped */
	uint64_t code_address; /* any one in that image */
	bool has_frames; /* they are wanted, and can be read */
	bool is_captured;
	bool is_explained; /* a notice has said why it is not */
	char path[];
};

struct op_interpreters;

struct op_interpreters_options {
	struct op_machine *machine;
	struct op_script_capture *capture; /* NULL if the source cannot capture script stacks */
	struct op_notices *notices;
	bool reads_scripts; /* otherwise they are found only for the sake of native stacks */
};

struct op_interpreters *op_interpreters_create(const struct op_interpreters_options *options,
					       struct op_error *err);
void op_interpreters_destroy(struct op_interpreters *interpreters);

/* Loads the BPF programs now, so that a script that is about to start is seen from its start. */
void op_interpreters_expect(struct op_interpreters *interpreters);

/* Looks at all the machine's processes, and returns once those that run scripts are captured. */
void op_interpreters_start(struct op_interpreters *interpreters);

/* Call after each task record that has changed a task. */
void op_interpreters_note(struct op_interpreters *interpreters, const struct op_record *record,
			  const struct op_task *task);

/* Call when a lookup is done. */
void op_interpreters_update(struct op_interpreters *interpreters);

/* Call with each sample. False means that it must wait for a lookup. */
bool op_interpreters_are_ready_for(struct op_interpreters *interpreters,
				   const struct op_placed_sample *sample);

/* Samples stop waiting for the lookups under way. Returns false if none was being waited for. */
bool op_interpreters_give_up(struct op_interpreters *interpreters);

/* Lets go of the processes that have ended, and of their functions. */
void op_interpreters_sweep(struct op_interpreters *interpreters, uint64_t now);

struct op_script_functions *op_interpreters_functions(struct op_interpreters *interpreters);

#endif
