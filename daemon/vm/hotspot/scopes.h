/*
 * Finds the methods that are inlined at an address in an nmethod. Without -XX:+DebugNonSafepoints,
 * the JVM describes only calls and safepoint polls. Using the next description for any other
 * instruction would credit one method with another's time. So such an instruction gets only the
 * methods that the descriptions before and after it have in common, or those of the loop that it is
 * in.
 */
#ifndef DAEMON_VM_HOTSPOT_SCOPES_H
#define DAEMON_VM_HOTSPOT_SCOPES_H

#include "daemon/vm/hotspot/blobs.h"

enum { OP_MOST_SCOPES = 64 };

struct op_scope {
	uint64_t method;
	int32_t bci;
};

/* The nmethod's own method comes first. */
struct op_scopes {
	size_t count;
	struct op_scope items[OP_MOST_SCOPES];
};

/* NULL unless exactly this address is described. */
const struct op_described_pc *op_described_pc_at(const struct op_blob *blob, uint64_t pc);

/* Returns false if the nmethod's tables are inconsistent. */
bool op_decode_scopes(const struct op_hotspot_layout *layout, const struct op_blob *blob,
		      const struct op_described_pc *described, struct op_scopes *scopes);

/* Works for any instruction, and always finds at least the nmethod's own method. */
void op_find_scopes(const struct op_hotspot_layout *layout, const struct op_blob *blob, uint64_t pc,
		    struct op_scopes *scopes);

#endif
