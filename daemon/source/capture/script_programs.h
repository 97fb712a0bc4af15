/* Loads and controls scripts.bpf.c. Without BPF in the build, it only fails to load. */
#ifndef DAEMON_SOURCE_CAPTURE_SCRIPT_PROGRAMS_H
#define DAEMON_SOURCE_CAPTURE_SCRIPT_PROGRAMS_H

#include "daemon/script/runtime.h"
#include "daemon/source/capture/program.h"

struct op_script_programs;

enum op_switch_hook { OP_NO_SWITCH_HOOK, OP_SWITCH_TRACEPOINT, OP_SWITCH_KPROBE };

struct op_script_program_options {
	bool wants_callers; /* otherwise only the innermost frame is taken */
	enum op_switch_hook switch_hook; /* the one that switches.bpf.c uses, if that is loaded */
	size_t ring_size;

	/* A message is the start of an op_script_stack or of an op_script_definition. */
	op_capture_handler *handle;
	void *context;
};

/* This takes some tens of milliseconds, and any thread may call it. */
struct op_script_programs *op_script_programs_load(const struct op_script_program_options *options,
						   struct op_error *err);
void op_script_programs_destroy(struct op_script_programs *programs);

/* The descriptor of one of them, which stays theirs. */
int op_script_programs_fd(const struct op_script_programs *programs,
			  enum op_script_occasion occasion);

/* Calls the handler for each message that is ready. */
void op_script_programs_read(struct op_script_programs *programs);

/* process is NULL to end the walks in that one. Fails with -1 and errno. */
int op_script_programs_set_process(struct op_script_programs *programs, int32_t pid,
				   const struct op_script_process *process);

#endif
