/* Says why a thread waits, from what it was doing when it left the CPU. */
#ifndef DAEMON_SOURCE_WAIT_REASONS_H
#define DAEMON_SOURCE_WAIT_REASONS_H

#include <sys/types.h>

#include "libop/session/format/thread_state.h"

struct op_wait_clues {
	long system_call; /* negative if it entered the kernel by an exception or an interrupt */
	mode_t file_mode; /* of the descriptor in the first argument, or 0 */
	bool is_in_io_wait;
	bool is_stopped;
	bool is_kernel_thread;
	bool is_32_bit; /* its system calls have other numbers than ours */
};

enum op_wait_reason op_reason_for(const struct op_wait_clues *clues);

/* Whether the reason for a wait in this call depends on the file in its first argument. */
bool op_reason_needs_file(long system_call);

#endif
