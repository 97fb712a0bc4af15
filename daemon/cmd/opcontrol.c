/* opcontrol: set up, start and stop the profiling daemon. */
#include <assert.h>

#include "daemon/opcontrol/actions.h"
#include "libop/session/write/directory.h"
#include "libutil/log.h"

enum { SETUP = OP_OPTION_AFTER_SETTINGS, STATUS, QUICK, TIMER, ACTION };

/* The events that Android's opcontrol uses for --quick. */
#if defined(__x86_64__) || defined(__i386__)
#define QUICK_EVENT "CPU_CLK_UNHALTED:60000"
#else
#define QUICK_EVENT "CPU_CYCLES:150000"
#endif
#define TIMER_EVENT "cpu-clock"

static_assert(ACTION + OP_ACTION_END <= OP_OPTION_FIRST_SETTING, "option ids overlap");

static const struct poptOption action_options[] = {
	OP_FLAG("init", 0, ACTION + OP_ACTION_INIT, "check that this machine can profile"),
	OP_FLAG("start", 's', ACTION + OP_ACTION_START, "start the daemon if need be, and sample"),
	OP_FLAG("start-daemon", 0, ACTION + OP_ACTION_START_DAEMON,
		"start the daemon without sampling"),
	OP_FLAG("dump", 'd', ACTION + OP_ACTION_DUMP, "write all samples so far, ready to report"),
	OP_FLAG("stop", 't', ACTION + OP_ACTION_STOP, "dump and stop sampling; the daemon stays"),
	OP_FLAG("shutdown", 'h', ACTION + OP_ACTION_SHUTDOWN, "dump and end the daemon"),
	OP_FLAG("deinit", 0, ACTION + OP_ACTION_DEINIT, "the same as --shutdown"),
	OP_FLAG("reset", 0, ACTION + OP_ACTION_RESET, "delete the current session"),
	OP_VALUE("save", 0, ACTION + OP_ACTION_SAVE, "NAME",
		 "rename the current session, and begin a new one"),
	OP_FLAG("list-events", 'l', ACTION + OP_ACTION_LIST_EVENTS, "list the events"),
	OP_FLAG("quick", 0, QUICK, "--start-daemon, with the event " QUICK_EVENT),
	OP_FLAG("timer", 0, TIMER, "--start-daemon, with the event " TIMER_EVENT),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OP_FLAG("status", 0, STATUS, "show the daemon's state, the settings and live counts"),
	OP_FLAG("setup", 0, SETUP, "may stand before settings"),
	OP_OPTIONAL_VALUE("verbose", 'V', OP_OPTION_VERBOSE, "all",
			  "say what is done, and have a daemon that is started log it too"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Actions, one at a time", action_options),
						 OP_GROUP("Settings, saved in ~/.oprofile/daemonrc",
							  op_setup_options),
						 OP_GROUP("Other", other_options), POPT_TABLEEND };

static int choose_action(struct op_control_command *command, enum op_action action,
			 const char *value, struct op_error *err)
{
	if (command->action && command->action != action)
		return op_fail(err, "give one action at a time");
	command->action = action;
	op_replace_string(&command->save_name, value);
	return value ? op_session_check_name(value, err) : 0;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_control_command *command = state;
	struct op_settings unused = { 0 };

	if (id > ACTION && id < ACTION + OP_ACTION_END)
		return choose_action(command, (enum op_action)(id - ACTION), value, err);
	switch (id) {
	case SETUP:
		command->setup = true;
		return 0;
	case QUICK:
	case TIMER:
		command->needs_daemon = true;
		return op_setup_option(&command->changes, OP_OPTION_EVENTS,
				       id == QUICK ? QUICK_EVENT : TIMER_EVENT, err);
	case STATUS:
		command->status = true;
		return 0;
	case OP_OPTION_VERBOSE:
		command->verbose = true;
		return op_settings_apply(&unused, id, value, err);
	default:
		return op_setup_option(&command->changes, id, value, err);
	}
}

static const struct op_command opcontrol = {
	.usage = "[SETTINGS] [ACTION]",
	.summary = "Control oprofiled, the daemon that profiles the whole system.",
	.options = all_options,
	.epilogue = "Settings of OProfile's old kernel driver, such as --buffer-size and\n"
		    "--kernel-range, are accepted and have no effect.\n"
		    "\n"
		    "Examples:\n"
		    "  opcontrol --start; sleep 60; opcontrol --dump; opreport -l\n"
		    "  opcontrol --event=cycles:1000000 --separate=kernel\n"
		    "  opcontrol --save=before-upgrade\n"
		    "  opcontrol --shutdown\n",
	.handle = handle_option,
};

int main(int argc, char **argv)
{
	struct op_control_command command = { 0 };
	struct op_error err;
	int result = op_command_parse(&opcontrol, argc, argv, &command, NULL, &err);

	if (command.needs_daemon && !command.action)
		command.action = OP_ACTION_START_DAEMON;
	if (argc == 1)
		op_command_print_help(&opcontrol, stdout);
	else if (result == OP_PARSE_RUN)
		result = op_control_run(&command, &err);
	if (result >= 0)
		result = op_finish_output(stdout, &err);
	if (result < 0)
		op_log("%s", err.message);
	op_setup_changes_deinit(&command.changes);
	free(command.save_name);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
