#include "pp/model/provenance.h"

#include "libutil/log.h"
#include "libutil/units.h"

void op_provenance_deinit(struct op_provenance *provenance)
{
	if (provenance->source_state)
		provenance->destroy_source_state(provenance->source_state);
	op_vector_deinit(&provenance->recordings);
	op_table_deinit(&provenance->runs);
	op_words_deinit(&provenance->warnings);
	op_words_deinit(&provenance->script_images);
	op_string_pool_deinit(&provenance->recorded_applications);
	op_vector_deinit(&provenance->marks);
	op_string_pool_deinit(&provenance->recorded_marks);
}

const struct op_run *op_first_run(const struct op_provenance *provenance)
{
	const struct op_manifest *manifest = provenance->recordings.items[0].manifest;

	return manifest->runs.count ? &manifest->runs.items[0] : NULL;
}

double op_missing_percent(const struct op_provenance *provenance)
{
	const uint64_t *counts = provenance->ledger.counts;

	return op_percent(op_ledger_missing(&provenance->ledger) + provenance->unreadable,
			  counts[OP_RECEIVED] + counts[OP_LOST]);
}

uint64_t op_sampled_length(const struct op_provenance *provenance)
{
	uint64_t length = 0;

	op_each (run, &provenance->runs)
		length += run->length_ns;
	return length;
}

void op_print_warnings(const struct op_provenance *provenance, bool all)
{
	enum { WARNINGS_SHOWN = 12 };
	size_t count = provenance->warnings.count;
	size_t shown = all ? count : OP_MIN(count, (size_t)WARNINGS_SHOWN);

	for (size_t i = 0; i < shown; i++)
		op_log("warning: %s", provenance->warnings.items[i]);
	if (shown < count)
		op_log("%zu more %s; opreport --stats shows them all", count - shown,
		       op_plural(count - shown, "warning", "warnings"));
}
