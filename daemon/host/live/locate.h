/* Finds the very file that a process mapped. A path alone proves nothing. */
#ifndef DAEMON_HOST_LIVE_LOCATE_H
#define DAEMON_HOST_LIVE_LOCATE_H

#include "daemon/machine/images/live_image.h"

/* A descriptor, or -1 and the reason. "root" is "" except in tests. */
int op_locate_image(const struct op_live_image *image, const char *root,
		    const struct op_image_user *user, struct op_error *err);

/* Whether the right file still has the content that was mapped. */
bool op_file_is_unchanged(const struct op_live_image *image, int fd);

#endif
