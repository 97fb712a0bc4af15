#include "libop/odb/description.h"

#include <inttypes.h>

#include "libop/event/spec.h"

enum { FASTEST_MHZ = 1000000 };

static void describe_cpu(struct op_catalogue *catalogue, const struct op_odb_file *file,
			 struct op_run *run)
{
	auto_catalogue struct op_catalogue table = { 0 };
	const uint64_t *header = file->header;
	const struct op_cpu_type *type = NULL;
	struct op_error ignored;
	double mhz;

	memcpy(&mhz, &header[OP_ODB_CPU_SPEED], sizeof(mhz));
	run->cpu_khz = mhz > 0 && mhz < FASTEST_MHZ ? (uint64_t)(mhz * 1000 + 0.5) : 0;
	if (op_catalogue_load_type(&table, OP_GENERIC_CPU_TYPE, &ignored) == 0)
		type = op_cpu_type_by_id(&table.types, (int)header[OP_ODB_CPU_TYPE],
					 header[OP_ODB_VERSION] < OP_ODB_NEWEST);
	if (!type) {
		run->cpu_name = op_format("OProfile's type %" PRIu64, header[OP_ODB_CPU_TYPE]);
		return;
	}
	run->cpu_name = op_strdup(type->name);
	run->cpu_type = op_strdup(type->directory);
	if (op_catalogue_load_type(catalogue, type->directory, &ignored) < 0)
		op_catalogue_deinit(catalogue);
}

void op_odb_describe(struct op_odb_describer *describer, const struct op_odb_file *file,
		     struct op_run *run, struct op_event *event)
{
	auto_free char *with_mask = op_format("%s:%" PRIu64, event->name, event->unit_mask);
	op_auto(op_event_deinit) struct op_event listed = { 0 };
	struct op_catalogue *catalogue = &describer->catalogue;
	struct op_error ignored;

	if (!describer->has_tried)
		describe_cpu(catalogue, file, run);
	describer->has_tried = true;

	bool knows_mask =
		catalogue->kinds.count &&
		op_event_parse(catalogue, with_mask, OP_COUNTING, &listed, &ignored) == 0 &&
		listed.unit_mask == event->unit_mask;
	const struct op_event_description *known = op_catalogue_find(catalogue, event->name);

	event->description = op_strdup(known ? known->description : "no description");
	if (knows_mask) {
		event->mask_description = op_take(&listed.mask_description);
		event->meaning = listed.meaning;
	} else if (event->unit_mask) {
		event->mask_description = op_strdup("no description");
	}
}

void op_odb_describer_deinit(struct op_odb_describer *describer)
{
	op_catalogue_deinit(&describer->catalogue);
}
