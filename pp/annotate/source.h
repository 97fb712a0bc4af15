/* --source shows each file with the samples of its lines, on stdout or in a directory tree. */
#ifndef PP_ANNOTATE_SOURCE_H
#define PP_ANNOTATE_SOURCE_H

#include "pp/annotate/annotator.h"

int op_annotate_source(struct op_annotator *annotator, struct op_error *err);

#endif
