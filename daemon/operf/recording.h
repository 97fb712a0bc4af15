/* One run of operf, from setting up to the final summary. */
#ifndef DAEMON_OPERF_RECORDING_H
#define DAEMON_OPERF_RECORDING_H

#include "daemon/operf/request.h"

/* Returns operf's exit status. Messages have been printed. */
int op_record(const struct op_recording_request *request);

#endif
