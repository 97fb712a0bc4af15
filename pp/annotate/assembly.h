/* --assembly has the layout of objdump -d --no-show-raw-insn, or of objdump -S with --source. */
#ifndef PP_ANNOTATE_ASSEMBLY_H
#define PP_ANNOTATE_ASSEMBLY_H

#include "pp/annotate/annotator.h"

int op_annotate_assembly(struct op_annotator *annotator, struct op_error *err);

#endif
