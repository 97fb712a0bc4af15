/* One run of opannotate: from a query to annotated source or assembly. */
#ifndef PP_ANNOTATE_ANNOTATE_H
#define PP_ANNOTATE_ANNOTATE_H

#include "pp/annotate/request.h"

int op_annotate(const struct op_annotate_request *request, struct op_error *err);

#endif
