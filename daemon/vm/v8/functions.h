/* JavaScript functions: their names, their files and their lines. */
#ifndef DAEMON_VM_V8_FUNCTIONS_H
#define DAEMON_VM_V8_FUNCTIONS_H

#include "daemon/vm/v8/heap.h"

struct op_js_function;

/*
 * Looks up a function by the address of its SharedFunctionInfo, and confirms it. Returns NULL if
 * there is none.
 */
struct op_js_function *op_js_function_at(struct op_v8 *v8, uint64_t shared);

/* Whether its script was first seen after the sample, and may have replaced another. */
bool op_js_function_is_in_doubt(const struct op_v8 *v8, const struct op_js_function *function);

/* Its offset in its script. */
int32_t op_js_function_start(const struct op_js_function *function);

/* The slots of an interpreted or a baseline frame. The feedback words may hold anything. */
struct op_js_frame_slots {
	uint64_t closure;
	uint64_t bytecode;
	uint64_t feedback[2];
};

/*
 * Returns the function that owns the frame's bytecode, or NULL. The other slots are only hints,
 * since the closure may have moved or died by now.
 */
struct op_js_function *op_js_function_of_frame(struct op_v8 *v8,
					       const struct op_js_frame_slots *slots);

/* Whether the closure can be seen to be that of a function without bytecode. */
bool op_js_is_builtin(struct op_v8 *v8, uint64_t closure);

/* These give NULL if a read is needed and not allowed. An offset may be -1, for none. */
struct op_script_frame *op_js_frame_in_script(struct op_v8 *v8, struct op_js_function *function,
					      int32_t offset);
struct op_script_frame *op_js_frame_in_bytecode(struct op_v8 *v8, struct op_js_function *function,
						int32_t offset);

/*
 * Follows the data field of a SharedFunctionInfo or of baseline code to the bytecode. Returns 0 if
 * there is none.
 */
uint64_t op_v8_bytecode_behind(struct op_v8 *v8, uint64_t data);

#endif
