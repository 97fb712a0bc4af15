/*
 * The files in which a process's runtime names the code it makes. The collector only copies them
 * into the image store: they may be written long after the code ran, and reports do the parsing.
 */
#ifndef DAEMON_MACHINE_IMAGES_JIT_FILES_H
#define DAEMON_MACHINE_IMAGES_JIT_FILES_H

#include "daemon/machine/images/live_image.h"
#include "daemon/store/shelf.h"

/* The image of one process's anonymous code. */
struct op_live_image *op_jit_image_create(int32_t pid);
void op_jit_files_destroy(struct op_jit_files *files);

/* Whether mapping this file is a runtime's way of announcing its jitdump. */
bool op_is_jitdump_path(const char *path);

/* dump is the image of such a mapping. */
void op_jit_image_set_dump(struct op_live_image *image, struct op_live_image *dump,
			   const struct op_image_user *user);
bool op_jit_image_has_dump(const struct op_live_image *image);

/* Gets hold of the process's /tmp, which may be a container's, and vanish with it. For errands. */
void op_jit_image_prepare(struct op_live_image *image, const char *root,
			  const struct op_image_user *user);

/*
 * Copies what has been added since the last call. A failure is left in the image's problem. user
 * is given at the first call and when the process ends, and is NULL otherwise.
 */
void op_jit_image_catch_up(struct op_live_image *image, const struct op_shelf *shelf,
			   const struct op_image_user *user);

/* The last call failed for a cause that may pass. */
bool op_jit_image_is_behind(const struct op_live_image *image);

#endif
