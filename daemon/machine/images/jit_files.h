/*
 * The perf map and the jitdump in which a process's runtime names the code that it makes. They are
 * read as they grow. Any of these calls can block for ever, so they belong in an errand.
 */
#ifndef DAEMON_MACHINE_IMAGES_JIT_FILES_H
#define DAEMON_MACHINE_IMAGES_JIT_FILES_H

#include "daemon/host/host.h"
#include "libop/store/jit_store.h"

struct op_jit_files;

struct op_jit_files *op_jit_files_create(void);
void op_jit_files_destroy(struct op_jit_files *files);

/* Opens the process's /tmp, which may be a container's and vanish with it. */
void op_jit_files_prepare(struct op_jit_files *files, const struct op_host *host,
			  const struct op_image_user *user);

/* Looks for the file in /tmp. Returns why one that is there cannot be used, or NULL. Free it. */
char *op_jit_files_look_in_tmp(struct op_jit_files *files, enum op_jit_format format);

/* Uses this file, wherever it is. The caller still closes fd. */
void op_jit_files_adopt(struct op_jit_files *files, enum op_jit_format format, int fd);
bool op_jit_files_has(struct op_jit_files *files, enum op_jit_format format);

/* The part of a file that has not been copied yet. */
struct op_jit_tail {
	uint64_t offset;
	uint64_t size;
	struct op_buffer piece; /* its first bytes */
};

/*
 * Measures the tail, and reads up to piece_size bytes of it. If the tail still holds a piece from
 * the call before, that piece counts as copied.
 */
void op_jit_files_read_tail(struct op_jit_files *files, enum op_jit_format format,
			    size_t piece_size, struct op_jit_tail *tail);

#endif
