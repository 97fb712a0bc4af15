/* What operf's command line asks it to record. */
#ifndef DAEMON_OPERF_REQUEST_H
#define DAEMON_OPERF_REQUEST_H

#include "daemon/common/child.h"
#include "daemon/common/settings.h"
#include "daemon/host/host.h"
#include "daemon/trigger/options.h"

struct op_recording_request {
	struct op_settings settings;
	struct op_words command; /* may be empty */
	bool system_wide;
	struct op_pids pids;
	bool takes_children; /* also the children that those processes already have */
	char *session_dir; /* or NULL */
	bool append;
	uint64_t delay_ns;
	uint64_t duration_ns; /* or 0 */
	struct op_triggers triggers;
	char *command_line;
};

#endif
