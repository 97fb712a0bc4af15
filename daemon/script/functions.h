/* The script functions that walkers have sent definitions of, and frames within them. */
#ifndef DAEMON_SCRIPT_FUNCTIONS_H
#define DAEMON_SCRIPT_FUNCTIONS_H

#include <stdatomic.h>

#include "daemon/script/language.h"
#include "libutil/hash.h"
#include "libutil/table.h"

/* One position in a function. The function owns it. */
struct op_script_frame {
	struct op_script_function *function;
	uint32_t line; /* or 0 */

	/*
	 * daemon/aggregate/ caches the frame's attribute set here, for the window that last used
	 * it.
	 */
	uint32_t attributes;
	uint64_t window_serial;
};

struct op_frame_at_position {
	uint64_t key;
	struct op_script_frame *frame;
};

struct op_script_function {
	atomic_uint references; /* atomic, since an abandoned errand releases its own */
	const struct op_language *language;
	char *name; /* NULL if it stands for frames that could not be read */
	char *file;
	struct op_line_table lines;
	OP_TABLE(struct op_frame_at_position) frames;
	size_t size;
};

struct op_function_by_id {
	struct op_script_code_id key;
	struct op_script_function *function;
	uint64_t defined_at;
};

/* Processes that run the same code share its functions. */
struct op_function_by_content {
	struct op_digest key;
	struct op_script_function *function;
};

struct op_recent_frame {
	struct op_script_code_id id;
	uint64_t position;
	struct op_script_frame *frame;
};

enum { OP_RECENT_FRAMES = 2048 };

/* All zeros is empty. */
struct op_script_functions {
	OP_TABLE(struct op_function_by_id) by_id;
	OP_TABLE(struct op_function_by_content) by_content;
	size_t size;
	uint64_t swept_at;

	/* A direct-mapped cache. A lookup here costs one cache miss, and in the tables five. */
	struct op_recent_frame recent[OP_RECENT_FRAMES];
};

void op_script_functions_deinit(struct op_script_functions *functions);

/* Adds a struct op_script_definition of this size. It is ignored if the cache is full. */
void op_script_functions_define(struct op_script_functions *functions, const void *definition,
				size_t size, uint64_t now);

/* NULL if the slot's code has not been defined. A frame lasts until the next sweep. */
struct op_script_frame *op_script_functions_frame(struct op_script_functions *functions,
						  const struct op_script_slot *slot);

/* Forgets the functions that have not been defined again for a while. */
void op_script_functions_sweep(struct op_script_functions *functions, uint64_t now);

/*
 * Creates a function that is in no table, and whose positions are line numbers. name may be NULL.
 */
struct op_script_function *op_script_function_create(const struct op_language *language,
						     const char *name, const char *file,
						     uint32_t first_line);
void op_script_function_release(struct op_script_function *function);
struct op_script_frame *op_script_function_frame(struct op_script_function *function,
						 uint32_t line);

/* Holding a frame keeps it, and its function, alive across sweeps. */
void op_script_frame_hold(struct op_script_frame *frame);
void op_script_frame_release(struct op_script_frame *frame);

#endif
