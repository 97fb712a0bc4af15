/* What opreport says on stderr because the view's layout has no place for it. */
#ifndef PP_REPORT_REMARKS_H
#define PP_REPORT_REMARKS_H

#include "pp/report/request.h"

/* Mentions events without samples, arcs that are not shown, and idle time if no heading has it. */
void op_remark_on_omissions(const struct op_profile *profile,
			    const struct op_report_request *request);

/* Names the functions of a comparison whose change is within sampling noise. */
void op_remark_on_noise(const struct op_profile *profile, const struct op_view_options *options);

/* Tells of --frames=script if much of a report is in an interpreter. */
void op_remark_on_scripts(const struct op_profile *profile, const struct op_query *query);

/* In a comparison of shares, says if the totals differ by more than noise. */
void op_remark_on_totals(const struct op_profile *profile);

#endif
