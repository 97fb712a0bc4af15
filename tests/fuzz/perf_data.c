/* A recording of perf's, as far as the records that it turns into. */
#include "daemon/collect/backlog.h"
#include "daemon/source/perf_data/file_source.h"
#include "tests/fuzz/fuzz.h"

/* The backlog copies all that a record points to, so a bad pointer or size is seen. */
static void check_record(void *context, const struct op_record *record)
{
	const struct op_file_source *source = context;
	struct op_backlog backlog;

	assert(record->kind != OP_RECORD_SAMPLE || record->event < source->events.count);
	op_backlog_init(&backlog);
	op_backlog_push(&backlog, record);
	op_backlog_deinit(&backlog);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_notices_deinit) struct op_notices notices = OP_NOTICES_INIT;
	struct op_file_source source = { 0 };
	struct op_error err;

	write_bytes("perf.data", data, size);

	auto_fclose FILE *file = fopen("perf.data", "re");

	if (op_file_source_init(&source, file, &notices, &err) == 0) {
		while (!source.has_ended)
			source.source.read(&source.source, check_record, &source);
	}
	op_file_source_deinit(&source);
	return 0;
}
