/*
 * Finds the processes that run scripts, and has their script stacks captured. A file is probed when
 * it is mapped if it has a runtime's name, and any other program once it has had some samples.
 */
#ifndef DAEMON_STACKS_INTERPRETERS_H
#define DAEMON_STACKS_INTERPRETERS_H

#include "daemon/common/notices.h"
#include "daemon/host/lookup.h"
#include "daemon/machine/machine.h"
#include "daemon/source/capture/script_capture.h"
#include "daemon/vm/vm.h"

/* A runtime as loaded in one process. The process owns this. */
struct op_interpreter {
	struct op_runtime runtime; /* with the process's own address and salt */
	const struct op_live_image *image; /* only to compare with, since it may be unmapped */
	uint64_t code_address; /* the start of one of that image's mappings */
	bool has_frames; /* they are wanted, and can be read */
	bool is_captured;
	unsigned explained_in_session; /* in which a notice last said why it is not captured */

	/* For a virtual machine. vm is created at the first sample after paused_until. */
	struct op_vm *vm;
	uint64_t paused_until;
	unsigned pauses;
	bool has_stalled; /* and no notice has said so yet */

	char path[];
};

/* NULL unless the process runs a virtual machine whose frames are to be read. */
static inline struct op_interpreter *op_vm_interpreter(const struct op_process_script *script)
{
	struct op_interpreter *interpreter = script->interpreter;

	return interpreter && interpreter->has_frames && interpreter->runtime.language->vm ?
		       interpreter :
		       NULL;
}

/* A file that is mapped twice may have two images. */
static inline bool op_is_runtimes_image(const struct op_interpreter *interpreter,
					const struct op_live_image *image)
{
	return image == interpreter->image ||
	       (image && strcmp(image->path, interpreter->path) == 0);
}

/* For a problem that only the process's memory shows. The text is as for op_runtime_refuse. */
void op_interpreter_refuse(struct op_interpreter *interpreter, const char *problem);

struct op_interpreters;

struct op_interpreters_options {
	struct op_machine *machine;
	struct op_script_capture *capture; /* NULL if the source cannot capture script stacks */
	struct op_notices *notices;
	bool reads_scripts; /* otherwise runtimes are found only to unwind their JIT code */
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

/* How long a sample may wait in its ring before it is read. */
uint64_t op_interpreters_longest_delay(const struct op_interpreters *interpreters, uint64_t now);

/* Samples stop waiting for the lookups under way. Returns false if none was being waited for. */
bool op_interpreters_give_up(struct op_interpreters *interpreters);

/* Lets go of the processes that have ended, and of their functions. */
void op_interpreters_sweep(struct op_interpreters *interpreters, uint64_t now);

struct op_script_functions *op_interpreters_functions(struct op_interpreters *interpreters);

#endif
