/* The code cache. It is made of blobs, and an nmethod is a blob that holds a compiled method. */
#ifndef DAEMON_VM_HOTSPOT_BLOBS_H
#define DAEMON_VM_HOTSPOT_BLOBS_H

#include "daemon/vm/hotspot/state.h"

enum op_blob_kind {
	OP_COMPILED_METHOD,
	OP_NATIVE_WRAPPER, /* an nmethod that calls a native method */
	OP_ADAPTER, /* converts between the interpreter's and compiled calling conventions */
	OP_CONTINUATION_STUBS,
	OP_OTHER_STUBS,
};

/* A PcDesc. Without -XX:+DebugNonSafepoints, only return addresses and safepoint polls have one. */
struct op_described_pc {
	uint64_t pc;
	uint32_t scope; /* an offset in the blob's scopes */
};

struct op_blob {
	struct op_vm_code code;
	enum op_blob_kind kind;
	uint32_t frame_size; /* in bytes, with the return address */
	char *name; /* unless it is an nmethod */

	/* The rest is for an nmethod. */
	uint64_t method;
	uint64_t method_name; /* as in struct op_java_method; 0 until that has been read */
	uint64_t deopt_handlers[2];
	int32_t original_pc_offset; /* in a frame that is to be deoptimized */
	OP_VECTOR(struct op_described_pc) pcs; /* in order */
	struct op_buffer scopes;
	struct op_buffer metadata;
};

static inline bool op_is_nmethod(const struct op_blob *blob)
{
	return blob->kind <= OP_NATIVE_WRAPPER;
}

/* Reads where the heaps and the interpreter are. False if the JVM has not made them yet. */
bool op_hotspot_read_code_cache(struct op_hotspot *jvm);

/* NULL if the address is outside the code cache. */
const struct op_code_heap *op_code_heap_at(const struct op_hotspot *jvm, uint64_t address);

/* Returns the blob that holds the address, or NULL if none can be read. */
struct op_blob *op_blob_at(struct op_hotspot *jvm, uint64_t address);

/* The name of the stub at this address in a blob that is no nmethod, or NULL. */
struct op_script_frame *op_blob_stub_name(struct op_hotspot *jvm, const struct op_blob *blob,
					  uint64_t address);

#endif
