/* The listing for a terminal: the user's own hot lines first, and then those files. */
#ifndef PP_ANNOTATE_OWN_SOURCE_H
#define PP_ANNOTATE_OWN_SOURCE_H

#include "pp/annotate/annotator.h"

/* False if hardly any sample is on such a line. */
bool op_has_own_source(const struct op_profile *profile);
void op_annotate_own_source(struct op_annotator *annotator);

#endif
