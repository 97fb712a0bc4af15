/* OProfile's sample files give the CPU and the event as numbers. This finds their descriptions. */
#ifndef LIBOP_ODB_DESCRIPTION_H
#define LIBOP_ODB_DESCRIPTION_H

#include "libop/event/catalogue.h"
#include "libop/odb/file.h"
#include "libop/session/format/run.h"

/* Initialize it with zeros. */
struct op_odb_describer {
	struct op_catalogue catalogue;
	bool has_tried;
};

/* Fills in the event's descriptions. The first call also fills in the run's CPU. */
void op_odb_describe(struct op_odb_describer *describer, const struct op_odb_file *file,
		     struct op_run *run, struct op_event *event);
void op_odb_describer_deinit(struct op_odb_describer *describer);

#endif
