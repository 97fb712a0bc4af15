/* oprofiled: the collector behind a control socket. */
#ifndef DAEMON_SERVICE_SERVICE_H
#define DAEMON_SERVICE_SERVICE_H

#include "daemon/common/settings.h"

struct op_service_request {
	struct op_settings settings;
	char *session_dir;
	bool foreground;
	char *command_line;
};

/*
 * Returns the exit status; messages have been printed. Unless it stays in the foreground it returns
 * twice: in the caller once the daemon runs or has failed, and in the daemon when it ends.
 */
int op_serve(const struct op_service_request *request);

#endif
