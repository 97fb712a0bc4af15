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
}

const struct op_run *op_first_run(const struct op_provenance *provenance)
{
	const struct op_manifest *manifest = provenance->recordings.items[0].manifest;

	return manifest->runs.count ? &manifest->runs.items[0] : NULL;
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
