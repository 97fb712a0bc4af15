#include "daemon/script/runtime.h"

bool op_runtime_load_bias(const struct op_runtime *runtime, struct op_code_segment mapping,
			  uint64_t *bias)
{
	for (size_t i = 0; i < runtime->segment_count; i++) {
		const struct op_code_segment *segment = &runtime->segments[i];

		if (segment->offset < mapping.offset + mapping.size &&
		    mapping.offset < segment->offset + segment->size) {
			*bias = (mapping.address - mapping.offset) -
				(segment->address - segment->offset);
			return true;
		}
	}
	return false;
}
