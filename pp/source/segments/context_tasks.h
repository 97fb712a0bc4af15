/* Reads what a context says of its thread: what it was doing, and which process it belongs to. */
#ifndef PP_SOURCE_SEGMENTS_CONTEXT_TASKS_H
#define PP_SOURCE_SEGMENTS_CONTEXT_TASKS_H

#include "libop/session/read/segment.h"
#include "pp/model/labels.h"

struct op_activity op_context_activity(const struct op_segment *segment,
				       const struct op_context *context);

/* Adds the context's thread, its process and that one's ancestors. May return OP_NO_THREAD. */
uint32_t op_intern_thread(struct op_profile *profile, const struct op_segment *segment,
			  const struct op_context *context);

#endif
