/* operf: profile a command, a process or the whole system. */
#include "daemon/operf/recording.h"
#include "daemon/operf/remote.h"
#include "libop/session/format/run.h"
#include "libop/session/write/directory.h"
#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum {
	SYSTEM_WIDE = OP_OPTION_AFTER_SETTINGS,
	PID,
	CHILDREN,
	DELAY,
	DURATION,
	SEPARATE_THREAD,
	SEPARATE_CPU,
	SESSION_DIR,
	APPEND,
	LAZY_CONVERSION,
	PAUSE,
	RESUME,
	MARK,
};

struct command {
	struct op_recording_request recording;
	struct op_remote_request remote;
	bool has_recording_option;
};

static const struct poptOption target_options[] = {
	OP_FLAG("system-wide", 's', SYSTEM_WIDE,
		"all processes and the kernel, until Ctrl-C or the end of COMMAND"),
	OP_VALUE("pid", 'p', PID, "PIDS", "running processes, until they end or Ctrl-C"),
	OP_LATER_FLAG("children", CHILDREN, "with --pid: also the children that they have already"),
	OP_VALUE("delay", 0, DELAY, "TIME", "wait this long before sampling"),
	OP_VALUE("duration", 0, DURATION, "TIME", "stop sampling after this long"),
	OP_GROUP(NULL, op_trigger_options),
	POPT_TABLEEND
};

static const struct poptOption sampling_options[] = {
	OP_VALUE("events", 'e', OP_OPTION_EVENTS, "SPECS",
		 "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], separated by commas (default cycles)"),
	OP_FLAG("callgraph", 'g', OP_OPTION_CALLGRAPH, "record whole call stacks"),
	OP_GROUP(NULL, op_recording_options),
	OP_FLAG("separate-thread", 't', SEPARATE_THREAD, "keep processes and threads apart"),
	OP_FLAG("separate-cpu", 'c', SEPARATE_CPU, "keep CPUs apart"),
	OP_VALUE("session-dir", 'd', SESSION_DIR, "DIR",
		 "where to record (default ./oprofile_data)"),
	OP_FLAG("append", 'a', APPEND,
		"add to the current session, instead of renaming it to \"previous\""),
	OP_FLAG("lazy-conversion", 'l', LAZY_CONVERSION, "no effect: there is nothing to convert"),
	OP_VALUE("vmlinux", 'k', OP_OPTION_VMLINUX, "FILE",
		 "the kernel's ELF file, for source lines"),
	POPT_TABLEEND
};

static const struct poptOption remote_options[] = {
	OP_LATER_FLAG("pause", PAUSE, "have it take no samples for now"),
	OP_LATER_FLAG("resume", RESUME, "have it go on"),
	OP_LATER_VALUE("mark", MARK, "TEXT",
		       "name what it records from now on, for opreport mark:TEXT"),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OP_VALUE("verbose", 'V', OP_OPTION_VERBOSE, "all", "say what the collector is doing"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", 'h', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 'u', OP_OPTION_USAGE, "print the first line of it"), POPT_TABLEEND
};

static const struct poptOption all_options[] = {
	OP_GROUP("What to profile", target_options), OP_GROUP("How", sampling_options),
	OP_GROUP("For the operf that is recording into --session-dir", remote_options),
	OP_GROUP("Other", other_options), POPT_TABLEEND
};

static int handle_recording_option(struct op_recording_request *request, int id, const char *value,
				   struct op_error *err)
{
	switch (id) {
	case SYSTEM_WIDE:
		request->system_wide = true;
		return 0;
	case PID:
		request->pids.count = 0;
		return op_pids_add_list(&request->pids, value, err);
	case CHILDREN:
		request->takes_children = true;
		return 0;
	case DELAY:
		return op_parse_time(value, &request->delay_ns, err);
	case DURATION:
		return op_parse_duration(value, &request->duration_ns, err);
	case SEPARATE_THREAD:
		request->settings.separation |= OP_SEPARATE_THREAD;
		return 0;
	case SEPARATE_CPU:
		request->settings.separation |= OP_SEPARATE_CPU;
		return 0;
	case SESSION_DIR:
		op_replace_string(&request->session_dir, value);
		return *value ? 0 : op_fail(err, "the path is empty");
	case APPEND:
		request->append = true;
		return 0;
	case LAZY_CONVERSION:
		op_log("--lazy-conversion has no effect: samples are always stored ready to "
		       "report");
		return 0;
	case OP_OPTION_TRIGGER_START:
	case OP_OPTION_TRIGGER_STOP:
	case OP_OPTION_TRIGGER_REPEAT:
		return op_triggers_apply(&request->triggers, id, value, err);
	default:
		return op_settings_apply(&request->settings, id, value, err);
	}
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct command *command = state;

	switch (id) {
	case PAUSE:
		command->remote.pauses = true;
		return 0;
	case RESUME:
		command->remote.resumes = true;
		return 0;
	case MARK:
		return op_remote_set_mark(&command->remote, value, err);
	default:
		command->has_recording_option |= id != SESSION_DIR;
		return handle_recording_option(&command->recording, id, value, err);
	}
}

static const struct op_command operf = {
	.usage = "[OPTIONS] (COMMAND [ARGS] | --pid=PIDS | --system-wide [COMMAND])",
	.summary = "Record where CPU time goes, or with --wall all time, for opreport. Threads and "
		   "child processes are "
		   "followed. The exit status is the command's, or 125 if operf itself fails.",
	.options = all_options,
	.epilogue =
		"TIME is like 500ms, 90s or 10m. ophelp lists the events.\n"
		"\n"
		"Examples:\n"
		"  operf ./program input.txt && opreport -l\n"
		"  operf -g ./program && opreport --inclusive\n"
		"  operf --pid=1234 --duration=30s\n"
		"  sudo operf --wall ./program && opreport --wakers\n"
		"  operf --trigger-code-start=solve --trigger-code-stop=solve ./program\n"
		"  sudo operf --system-wide make -j8\n"
		"  operf -e cycles,page-faults:10 ./program\n"
		"  sudo operf -g -e syscalls:sys_enter_write,probe:libc:malloc ./program\n"
		"  operf --paused sh -c './warm-up; operf --resume --mark=steady; ./benchmark'\n",
	.options_end_at_first_word = true,
	.handle = handle_option,
};

static const char *other_target_option(const struct op_recording_request *request)
{
	if (request->system_wide)
		return "--system-wide";
	if (request->settings.cgroup)
		return "--cgroup";
	return request->pids.count ? "--pid" : NULL;
}

static int check_target(const struct op_recording_request *request, struct op_error *err)
{
	bool has_other_target =
		request->system_wide || request->settings.cgroup || request->command.count;

	if (request->pids.count && has_other_target)
		return op_fail(err, "--pid does not go with --system-wide, --cgroup or a command");
	if (!request->pids.count && !has_other_target)
		return op_fail(err, "give a command, --pid or --system-wide; see operf --help");
	if (request->takes_children && !request->pids.count)
		op_log("--children has no effect without --pid: all children are followed anyway");
	if (request->settings.wall && op_triggers_given(&request->triggers))
		return op_fail(err, "--wall does not go with triggers, which stop the threads that "
				    "it measures; use --delay and --duration");
	return op_triggers_check(&request->triggers, other_target_option(request), err);
}

static int talk_to_recording(const struct command *command, struct op_error *err)
{
	const struct op_recording_request *request = &command->recording;

	if (command->has_recording_option || request->command.count)
		return op_fail(
			err,
			"--pause, --resume and --mark talk to an operf that is recording, and "
			"take only --session-dir; to start one without sampling, give --paused");
	return op_remote_send(&command->remote, request->session_dir ?: OP_LOCAL_SESSION_DIR, err);
}

/* Returns the exit status, or -1. */
static int run(const struct command *command, struct op_error *err)
{
	if (op_remote_is_wanted(&command->remote))
		return talk_to_recording(command, err);
	return check_target(&command->recording, err) < 0 ? -1 : op_record(&command->recording);
}

int main(int argc, char **argv)
{
	struct command command = { 0 };
	struct op_recording_request *request = &command.recording;
	struct op_error err;

	request->settings.window_ns = OP_SECOND;
	request->settings.separation =
		OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL | OP_KEEP_THREADS | OP_KEEP_ARGUMENTS;
	request->command_line = op_shell_line((const char *const *)argv, (size_t)argc);

	enum op_parse_result parsed =
		op_command_parse(&operf, argc, argv, &command, &request->command, &err);
	int status = parsed == OP_PARSE_RUN ? run(&command, &err) : 0;

	if (parsed == OP_PARSE_FAILED || status < 0) {
		op_log("%s", err.message);
		status = OP_EXIT_OWN_FAILURE;
	}
	op_settings_deinit(&request->settings);
	op_triggers_deinit(&request->triggers);
	op_words_deinit(&request->command);
	op_vector_deinit(&request->pids);
	free(request->session_dir);
	free(request->command_line);
	free(command.remote.mark);
	return status;
}
