/*
 * The script's stack at the moment of each sample, for the processes that are known to run one. If
 * the BPF programs' ring is full, a sample just comes without it.
 */
#ifndef DAEMON_SOURCE_CAPTURE_SCRIPT_CAPTURE_H
#define DAEMON_SOURCE_CAPTURE_SCRIPT_CAPTURE_H

#include "daemon/script/functions.h"
#include "daemon/source/capture/arrivals.h"
#include "daemon/source/capture/script_programs.h"
#include "daemon/source/record.h"

struct op_script_capture {
	struct op_script_program_options options; /* what to load the programs with */
	struct op_script_programs *programs; /* NULL until they are installed */
	uint64_t fill_time_ns; /* how long their ring lasts while all CPUs run scripts */

	/* Private. */
	struct op_script_functions *functions;
	struct op_arrivals arrivals;
	size_t process_count;
	uint64_t wanted_until; /* even without any process */
	uint64_t read_at;
};

/* rate is that of one CPU's samples. */
struct op_script_capture *op_script_capture_create(bool wants_callers, uint64_t rate, size_t cpus);
void op_script_capture_destroy(struct op_script_capture *capture);

/* Takes over the programs. Their definitions go into the functions. */
void op_script_capture_install(struct op_script_capture *capture,
			       struct op_script_programs *programs,
			       struct op_script_functions *functions);

/* The programs must be installed. Fails with -1 and errno. */
int op_script_capture_add(struct op_script_capture *capture, int32_t pid,
			  const struct op_script_process *process);
void op_script_capture_remove(struct op_script_capture *capture, int32_t pid);

/* The rest is for the source. This is the program that is to run on that occasion, or -1. */
int op_script_capture_wanted_fd(const struct op_script_capture *capture,
				enum op_script_occasion occasion);

/* Call before the samples up to this time are read. */
void op_script_capture_read(struct op_script_capture *capture, uint64_t now);

/* What was captured with the sample, or NULL. It is valid until the next call. */
const struct op_script_stack *op_script_capture_find(struct op_script_capture *capture,
						     const struct op_record *sample);

#endif
