#include "libop/session/format/thread_state.h"

const char *const op_thread_state_names[OP_THREAD_STATES + 1] = {
	[OP_THREAD_RUNNING] = "running",
	[OP_THREAD_RUNNABLE] = "runnable",
	[OP_THREAD_WAITING] = "waiting",
};

const char *const op_wait_reason_names[OP_WAIT_REASONS + 1] = {
	[OP_REASON_UNKNOWN] = "unknown", [OP_REASON_LOCK] = "lock",   [OP_REASON_DISK] = "disk",
	[OP_REASON_NETWORK] = "network", [OP_REASON_PIPE] = "pipe",   [OP_REASON_POLL] = "poll",
	[OP_REASON_SLEEP] = "sleep",	 [OP_REASON_CHILD] = "child", [OP_REASON_FAULT] = "fault",
	[OP_REASON_STOPPED] = "stopped", [OP_REASON_OTHER] = "other", [OP_REASON_GIL] = "gil",
};
