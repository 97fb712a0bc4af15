/*
 * Notices when HotSpot unloads classes. It then frees their methods and names, and reuses the
 * memory, so what is read afterwards says nothing about an earlier sample.
 */
#ifndef DAEMON_VM_HOTSPOT_UNLOADING_H
#define DAEMON_VM_HOTSPOT_UNLOADING_H

#include "daemon/vm/hotspot/layout.h"

struct op_class_unloading {
	uint64_t counter; /* its address, or 0 with -XX:-UsePerfData */
	uint64_t count;
	uint64_t noticed_at; /* when the count was last seen to have changed, or 0 */
};

/* Finds the JVM's own count of unloaded classes, and takes its present value as the start. */
struct op_class_unloading op_class_unloading_begin(struct op_vm_memory *memory,
						   const struct op_hotspot_layout *layout);

/* Whether a class may have been unloaded between that time and now. */
bool op_may_have_unloaded_since(struct op_class_unloading *unloading, struct op_vm_memory *memory,
				uint64_t time);

#endif
