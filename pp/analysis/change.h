/* In a comparison: how a row's share has changed, and whether chance could explain that. */
#ifndef PP_ANALYSIS_CHANGE_H
#define PP_ANALYSIS_CHANGE_H

#include "pp/model/profile.h"

struct op_change {
	bool is_new;
	bool is_gone;
	double percent; /* of the old share, unless it is new */
	bool is_noise; /* two recordings of the same program could differ as much */
};

/* amounts has one for each column, followed by the baseline's. */
struct op_change op_change_in(const struct op_profile *profile, const struct op_amount *amounts,
			      size_t column);

#endif
