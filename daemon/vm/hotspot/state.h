/* What is known of one HotSpot process. */
#ifndef DAEMON_VM_HOTSPOT_STATE_H
#define DAEMON_VM_HOTSPOT_STATE_H

#include "daemon/vm/hotspot/layout.h"
#include "daemon/vm/hotspot/unloading.h"
#include "daemon/vm/vm.h"

enum { OP_MOST_CODE_HEAPS = 4 };

struct op_code_heap {
	struct op_code_range range;
	uint64_t segment_map;
	unsigned segment_bits;
};

/* A StubCodeDesc. */
struct op_stub_description {
	struct op_code_range range;
	uint64_t name;
};

struct op_hotspot {
	struct op_vm vm;
	struct op_hotspot_layout layout; /* its version is 0 until it has been read */
	bool is_ready; /* the next four have been read */
	struct op_code_heap heaps[OP_MOST_CODE_HEAPS];
	struct op_code_range interpreter;
	uint64_t call_stub_return;
	struct op_class_unloading unloading;

	OP_VECTOR(struct op_stub_description) stubs;
	uint64_t newest_stub;
};

#endif
