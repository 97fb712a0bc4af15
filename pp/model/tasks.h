/* The threads and processes that a profile's samples are of. */
#ifndef PP_MODEL_TASKS_H
#define PP_MODEL_TASKS_H

#include "libutil/table.h"

/* These two go by their indexes plus one, so that 0 is none. */
enum { OP_NO_THREAD = 0, OP_NO_PROCESS = 0 };

struct op_process_key {
	uint64_t pid;
	uint64_t start_time;
};

struct op_profile_process {
	struct op_process_key key;
	uint32_t parent;

	/* Its command line, or only its name if the arguments were not kept. */
	const char *command;

	/* A process is described anew as more becomes known of it. The best description wins. */
	unsigned rank;
};

/* In a recording that has no processes, pid alone tells them apart. */
struct op_thread_key {
	int32_t pid;
	int32_t tid;
	uint64_t process;
};

struct op_profile_thread {
	struct op_thread_key key;

	/* It ran or was runnable in the chosen time, whether or not those samples were selected. */
	bool has_worked;
};

struct op_profile_tasks {
	OP_TABLE(struct op_profile_process) processes;
	OP_TABLE(struct op_profile_thread) threads;
};

#endif
