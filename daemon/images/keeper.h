/* Puts what reports will need of each sampled image into the image store. For one thread. */
#ifndef DAEMON_IMAGES_KEEPER_H
#define DAEMON_IMAGES_KEEPER_H

#include "daemon/images/keep_file.h"
#include "libop/image/kallsyms.h"

struct op_keeper {
	struct op_file_keeper files;
	OP_VECTOR(struct op_live_image *) jit_images;

	/*
	 * Reading kallsyms is slow, so one reading serves all modules that were loaded before it.
	 */
	struct op_module_symbols module_symbols;
	uint64_t module_symbols_read_at;
};

void op_keeper_deinit(struct op_keeper *keeper);

/* Sets the image's id, its problem and its keep_state. */
void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user);

/* Copies what JIT runtimes have written since the last call. Call before writing a window. */
void op_keeper_catch_up(struct op_keeper *keeper);

#endif
