/* Finds the file that a process mapped. By now its path may lead to a different file. */
#ifndef DAEMON_HOST_LIVE_LOCATE_H
#define DAEMON_HOST_LIVE_LOCATE_H

#include "daemon/host/host.h"

/* Returns a descriptor, or -1 and the reason. */
int op_locate_file(const char *root, const struct op_seen_file *file,
		   const struct op_image_user *user, struct op_error *err);

#endif
