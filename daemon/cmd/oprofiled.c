/* oprofiled: the system-wide profiling daemon. */
#include "daemon/service/service.h"
#include "libop/session/format/run.h"
#include "libop/session/write/directory.h"
#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum {
	SESSION_DIR = OP_OPTION_AFTER_SETTINGS,
	FOREGROUND,
	NO_VMLINUX,
	SEPARATE_LIBRARY,
	SEPARATE_KERNEL,
	SEPARATE_THREAD,
	SEPARATE_CPU,
};

static const struct poptOption sampling_options[] = {
	OP_VALUE("events", 'e', OP_OPTION_EVENTS, "SPECS",
		 "as for operf, or NAME:CODE:COUNTER:COUNT:UNITMASK:KERNEL:USER (default cycles)"),
	OP_VALUE("callgraph", 0, OP_OPTION_CALLGRAPH, "N",
		 "any N above 0 records whole call stacks"),
	OP_GROUP(NULL, op_recording_options),
	OP_VALUE("image", 0, OP_OPTION_IMAGES, "PATHS", "record only these programs and libraries"),
	OP_VALUE("separate-lib", 0, SEPARATE_LIBRARY, "0|1",
		 "report libraries under the application"),
	OP_VALUE("separate-kernel", 0, SEPARATE_KERNEL, "0|1", "report the kernel under it too"),
	OP_VALUE("separate-thread", 0, SEPARATE_THREAD, "0|1", "keep processes and threads apart"),
	OP_VALUE("separate-cpu", 0, SEPARATE_CPU, "0|1", "keep CPUs apart"),
	OP_VALUE("vmlinux", 'k', OP_OPTION_VMLINUX, "FILE",
		 "the kernel's ELF file, for source lines"),
	OP_FLAG("no-vmlinux", 0, NO_VMLINUX,
		"do without it (the default); names come from kallsyms"),
	OP_VALUE("kernel-range", 'r', OP_OPTION_OBSOLETE, "START,END", NULL),
	OP_VALUE("xen-image", 0, OP_OPTION_OBSOLETE, "FILE", NULL),
	OP_VALUE("xen-range", 0, OP_OPTION_OBSOLETE, "START,END", NULL),
	OP_VALUE("ext-feature", 'x', OP_OPTION_OBSOLETE, "NAME:ARGS", NULL),
	POPT_TABLEEND
};

static const struct poptOption service_options[] = {
	OP_VALUE("session-dir", 0, SESSION_DIR, "DIR",
		 "where to record (default " OP_SYSTEM_SESSION_DIR ")"),
	OP_FLAG("foreground", 0, FOREGROUND, "do not detach, and log to stderr"),
	OP_VALUE("verbose", 'V', OP_OPTION_VERBOSE, "all", "log what the collector is doing"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 0, OP_OPTION_USAGE, "print the first line of it"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("What to record", sampling_options),
						 OP_GROUP("How to run", service_options),
						 POPT_TABLEEND };

static int set_separation(struct op_settings *settings, unsigned bit, const char *value,
			  struct op_error *err)
{
	uint64_t wanted;

	if (op_parse_number(value, 0, 1, &wanted, err) < 0)
		return -1;
	settings->separation = wanted ? settings->separation | bit : settings->separation & ~bit;
	return 0;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_service_request *request = state;

	switch (id) {
	case SESSION_DIR:
		op_replace_string(&request->session_dir, value);
		return *value ? 0 : op_fail(err, "the path is empty");
	case FOREGROUND:
		request->foreground = true;
		return 0;
	case NO_VMLINUX:
		return op_settings_apply(&request->settings, OP_OPTION_VMLINUX, "none", err);
	case SEPARATE_LIBRARY:
		return set_separation(&request->settings, OP_SEPARATE_LIBRARY, value, err);
	case SEPARATE_KERNEL:
		return set_separation(&request->settings, OP_SEPARATE_KERNEL, value, err);
	case SEPARATE_THREAD:
		return set_separation(&request->settings, OP_SEPARATE_THREAD, value, err);
	case SEPARATE_CPU:
		return set_separation(&request->settings, OP_SEPARATE_CPU, value, err);
	default:
		return op_settings_apply(&request->settings, id, value, err);
	}
}

static const struct op_command oprofiled = {
	.usage = "[OPTIONS]",
	.summary = "Sample the whole system until told to stop. opcontrol starts and controls it; "
		   "a service manager can run it with --foreground.",
	.options = all_options,
	.epilogue =
		"SIGUSR1 starts sampling, SIGUSR2 stops it, SIGHUP reopens the log, and SIGTERM\n"
		"writes what is left and ends the daemon.\n"
		"\n"
		"Examples:\n"
		"  oprofiled --foreground --frequency=97 --callgraph=1 --keep=7d --max-size=1G\n"
		"  oprofiled --session-dir=/srv/profiles --group=adm --separate-kernel=1\n",
	.handle = handle_option,
};

int main(int argc, char **argv)
{
	struct op_service_request request = {
		.settings = { .window_ns = 10 * OP_SECOND, .bounds.merges = true },
		.session_dir = op_strdup(OP_SYSTEM_SESSION_DIR),
		.command_line = op_shell_line((const char *const *)argv, (size_t)argc),
	};
	struct op_error err;
	enum op_parse_result parsed =
		op_command_parse(&oprofiled, argc, argv, &request, NULL, &err);
	int status = parsed == OP_PARSE_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;

	if (parsed == OP_PARSE_FAILED)
		op_log("%s", err.message);
	else if (parsed == OP_PARSE_RUN)
		status = op_serve(&request);
	op_settings_deinit(&request.settings);
	free(request.session_dir);
	free(request.command_line);
	return status;
}
