/* V8's JIT code, and what an address in it says of a frame. */
#ifndef DAEMON_VM_V8_SITES_H
#define DAEMON_VM_V8_SITES_H

#include "daemon/vm/v8/heap.h"
#include "daemon/vm/v8/positions.h"

/* Caches the range of code.names that belongs to one source position. */
struct op_v8_named_position {
	struct op_v8_position key;
	uint32_t first_name;
	uint32_t name_count;
};

struct op_v8_code {
	struct op_vm_code code;
	enum { OP_V8_OPTIMIZED, OP_V8_BASELINE, OP_V8_REGEXP, OP_V8_STUB, OP_V8_FOREIGN } kind;
	uint64_t data; /* from the layout's code_data */
	uint64_t shared; /* of optimized code, when it was read */
	uint64_t bytecode; /* of baseline code */
	struct op_buffer positions;
	struct op_buffer bytecode_bytes;
	OP_TABLE(struct op_v8_named_position) named;
};

/*
 * The flags say where a half-built frame has its return address. Without any, the frame pointer is
 * the frame's own. A site in optimized code has names, and one in baseline code has a position,
 * which is an offset in its bytecode.
 */
enum op_v8_site_flag {
	OP_RETURN_IS_ON_STACK = 1, /* at the site's depth */
	OP_RETURN_IS_IN_REGISTER = 2, /* whose number is in place of the depth */
	OP_AWAITS_FRAME = 4, /* baseline code has called the builtin that builds its frame */
};

/* Where the closure may be. It is a hint for code that does not record its function. */
struct op_v8_closures {
	uint64_t in_frame;
	uint64_t in_register;
};

/* NULL if no code can be read there. */
const struct op_vm_site *op_v8_site(struct op_v8 *v8, struct op_vm_position at,
				    struct op_v8_closures closures);

#endif
