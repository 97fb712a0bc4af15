/* Imports a perf.data recording as a session, by running it through the collector's pipeline. */
#ifndef DAEMON_IMPORT_IMPORT_H
#define DAEMON_IMPORT_IMPORT_H

#include "daemon/import/origin.h"

struct op_perf_import {
	const char *path; /* "-" is stdin */
	char *session_dir; /* or NULL */
	struct op_file_search search;
};

/* As with operf, the directory's current session becomes the previous one. */
int op_import_perf_data(const struct op_perf_import *request, struct op_error *err);

#endif
