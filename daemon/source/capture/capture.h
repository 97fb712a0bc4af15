/*
 * More of the stack than the kernel copies, for the threads that need it. A BPF program reads it as
 * the sample is taken, and sends it through a ring of its own. If that is full, the sample just has
 * less of its stack.
 *
 * Threads are chosen by name, so that a program's later threads and later runs are served at once.
 */
#ifndef DAEMON_SOURCE_CAPTURE_CAPTURE_H
#define DAEMON_SOURCE_CAPTURE_CAPTURE_H

#include "daemon/source/capture/program.h"
#include "daemon/source/record.h"

struct op_capture;

/* The program is loaded only once it is wanted. period_ns is the usual time between two samples. */
struct op_capture *op_capture_create(uint32_t copy_size, uint64_t period_ns);
void op_capture_destroy(struct op_capture *capture);

/*
 * op_capture_try reads the stacks of threads with this name for a few seconds. If that helps, call
 * op_capture_prolong; otherwise the name is not tried again for a while. Both are cheap to repeat.
 */
int op_capture_try(struct op_capture *capture, const char *thread_name, uint64_t time,
		   struct op_error *err);
void op_capture_prolong(struct op_capture *capture, const char *thread_name, uint64_t time);

/* Nothing above this address needs to be read for that sample's thread. 0 takes that back. */
void op_capture_set_top(struct op_capture *capture, const struct op_captured *captured,
			uint64_t top);

/* The rest is for the source. Threads that inherit their events can get no program later. */
void op_capture_keep_attached(struct op_capture *capture);

/* Whether the stacks of any threads are wanted. */
bool op_capture_is_reading(const struct op_capture *capture);

/* The program to attach to the events. It goes on to next_fd. Either is -1 if there is none. */
int op_capture_wanted_fd(struct op_capture *capture, int next_fd);

/* Call before the samples up to this time are read. */
void op_capture_read(struct op_capture *capture, uint64_t now);

/* What was captured with the sample, or NULL. It is valid until the next call. */
const struct op_captured *op_capture_find(struct op_capture *capture,
					  const struct op_record *sample);

#endif
