#include "pp/view/view.h"

unsigned op_wanted_parts(const struct op_view_options *options)
{
	return (options->details ? OP_WITH_ADDRESSES : 0) |
	       (options->inclusive ? OP_WITH_TOTALS : 0) |
	       (options->call_graph ? OP_WITH_CALLS : 0);
}

int op_check_single_event(const struct op_profile *profile, const struct op_view_options *options,
			  struct op_error *err)
{
	(void)options;
	if (profile->columns.count > 1)
		return op_fail(err, "this view can show only one event; choose it with event:NAME");
	return 0;
}

int op_view_check(const struct op_view *view, const struct op_profile *profile,
		  const struct op_view_options *options, struct op_error *err)
{
	if (op_function_table_check(profile, op_wanted_parts(options), err) < 0)
		return -1;
	return view->check ? view->check(profile, options, err) : 0;
}

int op_view_write(const struct op_view *view, const struct op_profile *profile,
		  const struct op_view_options *options, FILE *out, struct op_error *err)
{
	if (view->write(profile, options, out, err) < 0)
		return -1;
	return op_flush_output(out, err);
}
