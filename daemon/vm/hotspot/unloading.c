#include "daemon/vm/hotspot/unloading.h"

#define COUNTER_NAME "java.cls.unloadedClasses"

/* The counters that jstat shows are a list of entries, each with a name and a value. */
static uint64_t find_counter(struct op_vm_memory *memory, const struct op_hotspot_layout *layout)
{
	enum { MOST_COUNTERS = 2048 };
	uint64_t prologue = op_vm_word(memory, layout->counters);

	if (!prologue)
		return 0;

	uint64_t entry = prologue + (uint32_t)op_vm_int(memory, prologue + layout->counters_first);
	int32_t count = op_vm_int(memory, prologue + layout->counters_count);

	for (int32_t i = 0; i < OP_MIN(count, MOST_COUNTERS); i++) {
		uint32_t name_offset = (uint32_t)op_vm_int(memory, entry + layout->counter_name);
		char name[sizeof(COUNTER_NAME) + 1];

		op_vm_read_text(memory, entry + name_offset, name, sizeof(name));
		if (strcmp(name, COUNTER_NAME) == 0)
			return entry + (uint32_t)op_vm_int(memory, entry + layout->counter_value);
		entry += (uint32_t)op_vm_int(memory, entry + layout->counter_length);
	}
	return 0;
}

struct op_class_unloading op_class_unloading_begin(struct op_vm_memory *memory,
						   const struct op_hotspot_layout *layout)
{
	uint64_t counter = find_counter(memory, layout);

	return (struct op_class_unloading){ counter, .count = op_vm_word(memory, counter) };
}

bool op_may_have_unloaded_since(struct op_class_unloading *unloading, struct op_vm_memory *memory,
				uint64_t time)
{
	uint64_t count;
	const struct op_memory_span span = { unloading->counter, sizeof(count) };

	if (!unloading->counter)
		return false;

	/* This read bypasses the cache, so that it is later than all those before it. */
	if (op_vm_gather(memory, &span, 1, &count) != sizeof(count))
		return true;
	if (count != unloading->count) {
		unloading->count = count;
		unloading->noticed_at = memory->host->now(memory->host);
	}
	return time < unloading->noticed_at;
}
