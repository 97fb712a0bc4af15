/* What to record, and the options for it that operf, opcontrol and oprofiled share. */
#ifndef DAEMON_COMMON_SETTINGS_H
#define DAEMON_COMMON_SETTINGS_H

#include <stdint.h>

#include "libop/session/format/run.h"
#include "libutil/command_line.h"
#include "libutil/private_file.h"

/* Limits on a session. All zeros leaves everything as it is. */
struct op_bounds {
	uint64_t keep_ns;
	uint64_t max_size; /* of the session and its images */
	bool merges;
};

/* Zero means the default. */
struct op_settings {
	struct op_words events; /* specifications */
	uint64_t frequency;
	uint64_t window_ns;
	bool is_window_given;
	unsigned separation; /* enum op_separation */
	struct op_words images; /* globs: record only these */
	bool stacks;
	bool wall; /* implies stacks and threads */
	bool branches;
	bool starts_paused;
	bool frame_pointers_only;
	uint64_t stack_size;
	bool ignores_runtimes;
	char *vmlinux;
	char *cgroup;
	char *group;
	struct op_bounds bounds;
};

enum {
	OP_OPTION_EVENTS = OP_OPTION_FIRST,
	OP_OPTION_FREQUENCY,
	OP_OPTION_WINDOW,
	OP_OPTION_CGROUP,
	OP_OPTION_GROUP,
	OP_OPTION_IMAGES,
	OP_OPTION_VMLINUX,
	OP_OPTION_CALLGRAPH, /* its value is a depth, or NULL */
	OP_OPTION_UNWIND,
	OP_OPTION_STACK_SIZE,
	OP_OPTION_RUNTIMES,
	OP_OPTION_KEEP,
	OP_OPTION_MAX_SIZE,
	OP_OPTION_WALL, /* the value of a switch is "on", "off" or NULL */
	OP_OPTION_BRANCHES,
	OP_OPTION_PAUSED,
	OP_OPTION_ARGUMENTS,
	OP_OPTION_VERBOSE,
	OP_OPTION_AFTER_SETTINGS,
};

/* The options that are spelled the same in every tool. */
extern const struct poptOption op_recording_options[];

/* Takes any of the ids above. */
int op_settings_apply(struct op_settings *settings, int id, const char *value,
		      struct op_error *err);
void op_settings_deinit(struct op_settings *settings);

/* Adds the --group setting, if there is one, to ownership. */
int op_settings_share(const struct op_settings *settings, struct op_ownership *ownership,
		      struct op_error *err);

/* Whether the variable OPSCOPE_DISABLE lists this name. */
bool op_is_disabled(const char *feature);

#endif
