#include "pp/view/optimizers/common.h"

#include "libutil/log.h"
#include "libutil/units.h"

/* With fewer samples than this, much code that does run has none, and is taken to be cold. */
enum { ENOUGH_SAMPLES = 10000, NOTABLE_PERCENT = 1 };

int op_open_for_optimizer(struct op_execution *execution, const struct op_profile *profile,
			  const struct op_view_options *options, struct op_error *err)
{
	const struct op_query *query = options->query;

	if (options->is_threshold_given || query->include_symbols.count ||
	    query->exclude_symbols.count)
		return op_fail(err,
			       "an optimizer would take what is left out to be cold; leave out "
			       "-t, -i and -e");
	if (op_check_single_event(profile, options, err) < 0)
		return -1;
	return op_execution_init(execution, profile, query, err);
}

void op_remark_on_execution(const struct op_execution *execution)
{
	const char *unit = execution->has_branch_records ? "branch records" : "samples";
	double unused = op_percent(execution->misfits, execution->evidence);

	op_log("this is the profile of %s, from %s %s", op_execution_label(execution),
	       op_show_count(execution->evidence).text, unit);
	if (unused > NOTABLE_PERCENT)
		op_log("warning: %.1f%% of them do not fit the code of any function, and are left "
		       "out",
		       unused);
	if (execution->evidence < ENOUGH_SAMPLES)
		op_log("warning: that is too few to tell cold code from warm; record at least %s",
		       op_show_count(ENOUGH_SAMPLES).text);
}
