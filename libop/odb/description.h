/* OProfile's sample files have numbers for the CPU and the event. This finds the words. */
#ifndef LIBOP_ODB_DESCRIPTION_H
#define LIBOP_ODB_DESCRIPTION_H

#include "libop/event/catalogue.h"
#include "libop/odb/file.h"
#include "libop/session/format/run.h"

/* All zeros to begin with. */
struct op_odb_describer {
	struct op_catalogue catalogue;
	bool has_tried;
};

/* Describes the event; and the run's CPU too, on the first call. */
void op_odb_describe(struct op_odb_describer *describer, const struct op_odb_file *file,
		     struct op_run *run, struct op_event *event);
void op_odb_describer_deinit(struct op_odb_describer *describer);

#endif
