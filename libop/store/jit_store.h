/* DIR/images/ID.jit holds a process's perf map and jitdump, copied in pieces as they grow. */
#ifndef LIBOP_STORE_JIT_STORE_H
#define LIBOP_STORE_JIT_STORE_H

#include "libop/image/image.h"
#include "libop/image/jit/jit_code.h"
#include "libutil/private_file.h"

/* These numbers are stored in sessions. */
enum op_jit_format { OP_JIT_PERF_MAP = 0, OP_JIT_DUMP = 1, OP_JIT_FORMATS };

struct op_jit_piece {
	enum op_jit_format format;
	uint64_t offset; /* in its file; 0 again if the file was written anew */
	uint64_t after; /* the file was last seen without it at this time, on CLOCK_MONOTONIC */
	const void *bytes;
	size_t size; /* 0 says that the file goes on, and that the rest could not be kept */
};

int op_jit_store_append(int images_fd, const struct op_image_id *id,
			const struct op_jit_piece *piece, const struct op_ownership *ownership,
			struct op_error *err);

/* It fails as NOT_FOUND if nothing was kept. */
int op_jit_store_load(int images_fd, const struct op_image_id *id, struct op_jit_code *code,
		      struct op_error *err);

#endif
