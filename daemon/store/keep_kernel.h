/* Finds out where the kernel's own code is, and keeps its symbols in the image store. */
#ifndef DAEMON_STORE_KEEP_KERNEL_H
#define DAEMON_STORE_KEEP_KERNEL_H

#include "daemon/machine/kernel/kernel_code.h"
#include "daemon/store/keep_env.h"

/*
 * Reads all of kallsyms only if the store does not have this kernel yet. If the store cannot be
 * written, the image is left as OP_KEEP_WANTED. *vmlinux is the user's file or NULL, and becomes
 * NULL if that is not the running kernel.
 */
struct op_kernel_text op_keep_kernel(const struct op_host *host, const struct op_session_dir *dir,
				     const char **vmlinux, struct op_notices *notices);

/* For a later try. */
enum op_keep_outcome op_keep_kernel_symbols(const struct op_keep_env *env,
					    const struct op_live_image *image,
					    struct op_error *err);

/* For when kernel samples are not wanted. Skid can still put some in the kernel. */
struct op_kernel_text op_ignore_kernel(void);

#endif
