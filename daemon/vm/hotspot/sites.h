/* What an address in a blob says of a frame: its names, and how far its return address is. */
#ifndef DAEMON_VM_HOTSPOT_SITES_H
#define DAEMON_VM_HOTSPOT_SITES_H

#include "daemon/vm/hotspot/blobs.h"

/* A site's depth is the distance in bytes from the stack pointer to the return address. */
enum op_hotspot_site_flag {
	OP_SITE_HAS_DEPTH = 1,
	OP_SITE_IS_SURE = 2, /* the depth is certain */
	OP_SITE_KEEPS_FRAME_POINTER = 4, /* the register still holds the caller's frame pointer */
	OP_SITE_FOLLOWS_CALL = 8,
	OP_SITE_MAY_CALL_JAVA = 16,
	OP_SITE_IS_DEOPT_HANDLER = 32,
};

/* NULL if there is no blob, or its methods cannot be read. */
const struct op_vm_site *op_hotspot_site(struct op_hotspot *jvm, uint64_t pc, bool was_called);

/* As op_java_callee_name does, for a return address in an nmethod. */
uint64_t op_hotspot_callee_name(struct op_hotspot *jvm, const struct op_blob *blob, uint64_t pc);

#endif
