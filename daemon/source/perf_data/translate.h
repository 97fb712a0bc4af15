/* Turns the records of a perf recording into ours. */
#ifndef DAEMON_SOURCE_PERF_DATA_TRANSLATE_H
#define DAEMON_SOURCE_PERF_DATA_TRANSLATE_H

#include "daemon/common/notices.h"
#include "daemon/source/perf_data/fields.h"

struct op_renamed_process {
	int64_t key; /* its pid */
	char comm[16];
};

/* Set the first two members, and leave the rest zero. */
struct op_perf_translator {
	struct op_perf_description *description;
	struct op_notices *notices;

	const struct op_unwind_arch *arch;
	bool has_build_ids; /* in its mappings */
	bool marks_execs;
	OP_TABLE(struct op_renamed_process) renamed;

	uint64_t lost;
	uint64_t counted_as_lost;
	uint64_t malformed;
	uint64_t with_lbr_stacks;
	uint64_t with_deferred_chains;
};

/* Call this whenever the description has gained an attribute or a feature. */
void op_perf_translator_update(struct op_perf_translator *translator);
void op_perf_translator_deinit(struct op_perf_translator *translator);

/* Decodes a kernel record other than a sample. Returns false if it is malformed or not needed. */
bool op_perf_decode_other(struct op_perf_translator *translator,
			  const struct perf_event_header *header, struct op_record *record);

/* Translates one of perf's records into zero or more of ours, which all get this time. */
void op_perf_translate(struct op_perf_translator *translator,
		       const struct perf_event_header *header, uint64_t time,
		       op_record_handler *handle, void *context);

/* Reports the losses that appear only in perf's final counts, and warns of what was left out. */
void op_perf_translator_finish(struct op_perf_translator *translator, uint64_t time,
			       op_record_handler *handle, void *context);

static inline bool op_perf_is_of_kernel(const struct perf_event_header *header)
{
	return op_decode_mode(header->misc) == OP_MODE_KERNEL;
}

#endif
