/* Says which function a reader would hold responsible for a sample. */
#ifndef PP_ANALYSIS_SPOTS_H
#define PP_ANALYSIS_SPOTS_H

#include "pp/analysis/own_code.h"

/* A function, with the label of the thread's state if the thread was not running. */
union op_spot {
	uint64_t key;
	struct {
		uint32_t symbol;
		uint32_t label; /* its symbol, or OP_NO_SYMBOL */
	};
};

/* A script's function includes the native code that works for it. */
union op_spot op_spot_of(struct op_own_code *own, const struct op_profile_sample *sample);

/* The innermost function of the user's own, or else of a script, or else outside the kernel. */
uint32_t op_responsible_function(struct op_own_code *own, const struct op_profile_sample *sample);

#endif
