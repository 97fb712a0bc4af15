/* What the formats for optimizers share. */
#ifndef PP_VIEW_OPTIMIZERS_COMMON_H
#define PP_VIEW_OPTIMIZERS_COMMON_H

#include "pp/code/execution.h"
#include "pp/view/view.h"

/* Threads are loaded because they say which file is a program. */
enum { OP_OPTIMIZER_TRAITS = OP_SHOWS_BRANCHES | OP_SHOWS_THREADS };

/* Like op_execution_init, but it also refuses options that would leave out a part of the binary. */
int op_open_for_optimizer(struct op_execution *execution, const struct op_profile *profile,
			  const struct op_view_options *options, struct op_error *err);

/* Says on stderr which binary it is, what the counts come from, and whether they are enough. */
void op_remark_on_execution(const struct op_execution *execution);

#endif
