/* A run: one start of a collector. A session holds one or more. */
#ifndef LIBOP_SESSION_FORMAT_RUN_H
#define LIBOP_SESSION_FORMAT_RUN_H

#include "libop/event/event.h"
#include "libutil/buffer.h"
#include "libutil/cursor.h"

/* The numbers of the enums in this file are stored in sessions. */
enum op_target_kind {
	OP_TARGET_SYSTEM = 0,
	OP_TARGET_COMMAND = 1,
	OP_TARGET_PROCESS = 2,
};

enum op_separation {
	OP_SEPARATE_LIBRARY = 1,
	OP_SEPARATE_KERNEL = 2,
	OP_SEPARATE_THREAD = 4,
	OP_SEPARATE_CPU = 8,

	/* Contexts have their thread and process, but reports add them up unless asked not to. */
	OP_KEEP_THREADS = 16,
	OP_KEEP_ARGUMENTS = 32, /* and those processes have their arguments */
};

enum op_notice_level {
	OP_NOTE = 0, /* shown by opreport --stats */
	OP_WARNING = 1, /* it affects the numbers, so every report repeats it */
	OP_REASON = 2, /* a warning that explains why there may be no samples at all */
};

/* A note that begins so says that the run's command has failed. */
#define OP_COMMAND_FAILED "the command ended with status"

/* A note that begins so says that a time without windows may be a pause, and not idle time. */
#define OP_WAS_PAUSED "sampling was paused"

struct op_notice {
	enum op_notice_level level;
	char *text;
};

struct op_notice_list {
	OP_VECTOR_FIELDS(struct op_notice);
};

struct op_run {
	uint32_t number;
	enum op_target_kind target;
	unsigned separation;
	uint32_t cpu_count;
	uint64_t cpu_khz;
	uint64_t window_ns;
	uint64_t start_ns; /* since the epoch */
	uint64_t end_ns; /* 0 while the run goes on, and if the collector was killed */
	uint64_t command_cpu_ns; /* the CPU time of its command, if it had one and that has ended */
	char *writer;
	char *host;
	char *architecture;
	char *kernel_release;
	char *boot_id;
	char *cpu_name;
	char *cpu_type; /* as in events/cpus, such as "i386/ivybridge"; may be empty */
	char *command_line;
	char *vmlinux; /* the path given with --vmlinux if it was the right file, or empty */
	struct op_event_list events;
	struct op_notice_list notices;

	/* The names of what a reader must know to give right results. See op_run_check_features. */
	struct op_words features;
	struct op_buffer attributes; /* an encoded attribute set, which refers to no other set */
	bool has_unknown_data; /* it was read with fields that a later opscope has added */
};

/* Fills in the fields that describe this machine and this program. */
void op_run_describe_machine(struct op_run *run);
void op_run_deinit(struct op_run *run);
void op_notice_list_deinit(struct op_notice_list *notices);

void op_run_encode(const struct op_run *run, struct op_buffer *payload);

/* Returns false if the payload is malformed, and leaves the run empty then. */
bool op_run_decode(struct op_cursor *payload, struct op_run *run);

/* Fails as UNSUPPORTED if the run lists a feature that this version does not know. */
int op_run_check_features(const struct op_run *run, struct op_error *err);

struct op_run op_run_copy(const struct op_run *run);

#endif
