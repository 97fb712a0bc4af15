/* Java methods: their names, their lines and the calls in their bytecode. */
#ifndef DAEMON_VM_HOTSPOT_METHODS_H
#define DAEMON_VM_HOTSPOT_METHODS_H

#include "daemon/vm/hotspot/state.h"

/* A bci is the index of a bytecode in its method. This one is before the first. */
enum { OP_ENTRY_BCI = -1 };

struct op_line_start {
	uint32_t bci;
	uint32_t line;
};

struct op_bytecode_site {
	uint64_t key; /* its bci */
	struct op_script_frame *frame;
	bool knows_callee;
	uint64_t callee_name;
};

struct op_java_method {
	struct op_fact fact;
	struct op_script_function *function;
	uint64_t name; /* the address of its Symbol; HotSpot has one for each string */
	uint64_t pool;
	struct op_code_range bytecode;
	OP_VECTOR(struct op_line_start) lines;
	OP_TABLE(struct op_bytecode_site) sites;
};

/* NULL if no method can be read at the address, or another may have been there at the sample. */
struct op_java_method *op_java_method_at(struct op_hotspot *jvm, uint64_t address);

/* The same for one that this code refers to. It lives for at least as long as the code does. */
struct op_java_method *op_java_method_in(struct op_hotspot *jvm, const struct op_vm_code *code,
					 uint64_t address);

struct op_script_frame *op_java_method_frame(struct op_hotspot *jvm, struct op_java_method *method,
					     int32_t bci);

/*
 * Returns the name of the method that this bytecode calls, or 0 if it is no call or may reach any
 * method.
 */
uint64_t op_java_callee_name(struct op_hotspot *jvm, struct op_java_method *method, int32_t bci);

/* Reads a number of a CompressedReadStream. */
uint32_t op_hotspot_take_number(const struct op_hotspot_layout *layout, struct op_cursor *stream);

#endif
