#include "daemon/host/process_snapshot.h"

void op_mapping_records_deinit(struct op_mapping_records *mappings)
{
	op_each (mapping, mappings)
		free((char *)mapping->path);
	op_vector_deinit(mappings);
}

void op_process_snapshot_deinit(struct op_process_snapshot *snapshot)
{
	op_mapping_records_deinit(&snapshot->mappings);
	op_vector_deinit(&snapshot->threads);
	free(op_take(&snapshot->program));
}
