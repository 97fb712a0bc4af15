/* What opcontrol does. */
#ifndef DAEMON_OPCONTROL_ACTIONS_H
#define DAEMON_OPCONTROL_ACTIONS_H

#include "daemon/opcontrol/setup.h"

enum op_action {
	OP_ACTION_NONE,
	OP_ACTION_INIT,
	OP_ACTION_START_DAEMON,
	OP_ACTION_START,
	OP_ACTION_DUMP,
	OP_ACTION_STOP,
	OP_ACTION_SHUTDOWN,
	OP_ACTION_RESET,
	OP_ACTION_SAVE,
	OP_ACTION_DEINIT,
	OP_ACTION_LIST_EVENTS,
	OP_ACTION_END,
};

struct op_control_command {
	enum op_action action;
	char *save_name;
	bool setup;
	bool needs_daemon; /* --quick or --timer */
	bool status;
	bool verbose;
	struct op_setup_changes changes;
};

int op_control_run(const struct op_control_command *command, struct op_error *err);

#endif
