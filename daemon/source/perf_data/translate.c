#include "daemon/source/perf_data/translate.h"

#include <fnmatch.h>

#include "daemon/source/perf_data/beginning.h"
#include "libutil/units.h"

/* The names are globs that match the machine field of uname. */
static const struct {
	const char *machine;
	const struct op_unwind_arch *arch;
} architectures[] = {
	{ "x86_64", &op_unwind_arch_x86_64 },
	{ "i?86", &op_unwind_arch_i386 },
	{ "aarch64", &op_unwind_arch_arm64 },
	{ "armv*l", &op_unwind_arch_arm },
};

void op_perf_translator_update(struct op_perf_translator *translator)
{
	const struct op_perf_description *description = translator->description;

	translator->arch = description->architecture ? NULL : op_unwind_own_arch();
	for (size_t i = 0; description->architecture && i < OP_COUNT_OF(architectures); i++) {
		if (fnmatch(architectures[i].machine, description->architecture, 0) == 0)
			translator->arch = architectures[i].arch;
	}
	op_each (attribute, &description->attributes) {
		translator->has_build_ids |= attribute->attr.build_id;
		translator->marks_execs |= attribute->attr.comm_exec;
	}
}

void op_perf_translator_deinit(struct op_perf_translator *translator)
{
	op_table_deinit(&translator->renamed);
}

static bool decode_old_mapping(struct op_cursor *body, struct op_record *record)
{
	struct op_mapping_record *mapping = &record->mapping;

	record->kind = OP_RECORD_MAPPING;
	record->pid = (int32_t)op_cursor_native32(body);
	record->tid = (int32_t)op_cursor_native32(body);
	*mapping = (struct op_mapping_record){ .start = op_cursor_native64(body) };
	if (__builtin_add_overflow(mapping->start, op_cursor_native64(body), &mapping->end))
		mapping->end = UINT64_MAX;
	mapping->offset = op_cursor_native64(body);
	mapping->path = op_cursor_string(body);
	return mapping->end > mapping->start;
}

static bool is_mapping(const struct perf_event_header *header)
{
	return header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2;
}

bool op_perf_decode_other(struct op_perf_translator *translator,
			  const struct perf_event_header *header, struct op_record *record)
{
	const struct op_perf_attribute *attribute =
		op_perf_attribute_of(translator->description, header);

	/* With an event count of 1, the decoder accepts any id. */
	const struct op_record_layout layout = { .has_build_ids = translator->has_build_ids,
						 .event_count = 1 };

	if (!attribute || op_decode_mode(header->misc) == OP_MODE_GUEST ||
	    (is_mapping(header) && (header->misc & PERF_RECORD_MISC_MMAP_DATA)))
		return false;

	struct op_cursor body = op_perf_read_trailer(&attribute->attr, header, record);
	bool is_wanted = header->type == PERF_RECORD_MMAP ?
				 decode_old_mapping(&body, record) :
				 op_decode_other(&layout, header, &body, record);

	translator->malformed += body.failed;
	if (!is_wanted || body.failed)
		return false;
	record->event = (uint32_t)OP_MAX(attribute->event, 0);
	if (is_mapping(header) && record->mapping.build_id.kind == OP_ID_NONE)
		record->mapping.build_id =
			op_perf_build_id_of(translator->description, record->mapping.path);
	return true;
}

/* Before Linux 3.16 an exec looked like a rename. It is one if the process then maps a program. */
static void find_exec(struct op_perf_translator *translator, const struct op_record *record,
		      op_record_handler *handle, void *context)
{
	int64_t pid = record->pid;
	struct op_renamed_process *renamed = op_table_find(&translator->renamed, &pid);

	if (record->kind == OP_RECORD_RENAME && record->pid == record->tid) {
		renamed = op_table_get(&translator->renamed, &pid);
		snprintf(renamed->comm, sizeof(renamed->comm), "%s", record->comm);
		return;
	}
	if (!renamed || (record->kind != OP_RECORD_MAPPING && record->kind != OP_RECORD_EXIT))
		return;
	if (record->kind == OP_RECORD_MAPPING && op_may_be_program(record->mapping.path))
		handle(context,
		       &(struct op_record){ OP_RECORD_EXEC, record->time, record->cpu, record->pid,
					    record->pid, .comm = renamed->comm });
	op_table_remove(&translator->renamed, renamed);
}

/* Since 6.1, perf ends with its own counts of all losses. Those have no time. */
static bool is_final_count(struct op_perf_translator *translator,
			   const struct perf_event_header *header, const struct op_record *record)
{
	if (record->kind == OP_RECORD_LOST_SAMPLES)
		translator->lost += record->lost;
	if (record->kind != OP_RECORD_DISCARDED_SAMPLES)
		return false;
	if (!record->time && !(header->misc & OP_PERF_FILTERED_BY_BPF))
		translator->counted_as_lost += record->lost;
	return !record->time;
}

static void translate_other(struct op_perf_translator *translator,
			    const struct perf_event_header *header, uint64_t time,
			    op_record_handler *handle, void *context)
{
	struct op_record record = { 0 };

	translator->with_deferred_chains += header->type == OP_PERF_DEFERRED_CHAIN;
	if (!op_perf_decode_other(translator, header, &record) ||
	    is_final_count(translator, header, &record) ||
	    (is_mapping(header) && op_perf_is_of_kernel(header)))
		return;
	record.time = time;
	if (!translator->marks_execs)
		find_exec(translator, &record, handle, context);
	handle(context, &record);
}

/* A group leader's sample has each member's count. A member's period is the increase in that. */
static void translate_group(struct op_perf_translator *translator, struct op_perf_sample *sample,
			    op_record_handler *handle, void *context)
{
	struct op_perf_description *description = translator->description;
	struct op_record *record = &sample->decoded.record;

	for (size_t i = 0; i < sample->counter_count; i++) {
		const uint8_t *entry = sample->counters + i * sample->entry_size;
		uint64_t value;
		uint64_t id;

		memcpy(&value, entry, sizeof(value));
		memcpy(&id, entry + sample->id_offset, sizeof(id));

		struct op_perf_counter *counter = op_table_find(&description->counters, &id);
		int event = counter ? description->attributes.items[counter->attribute].event :
				      OP_NOT_IMPORTED;

		if (event == OP_NOT_IMPORTED || value <= counter->value)
			continue;
		record->event = (uint32_t)event;
		record->sample.period = value - counter->value;
		counter->value = value;
		handle(context, record);
		record->sample.branches.count = 0;
	}
}

/* With inheritance each thread has its own counts under one id, so those are not used. */
static void translate_sample(struct op_perf_translator *translator,
			     const struct perf_event_header *header, uint64_t time,
			     op_record_handler *handle, void *context)
{
	const struct op_perf_attribute *attribute =
		op_perf_attribute_of(translator->description, header);
	struct op_perf_sample sample;

	if (!attribute ||
	    !op_perf_read_sample(&attribute->attr, translator->arch, header, &sample)) {
		translator->malformed++;
		return;
	}
	if (attribute->event == OP_NOT_IMPORTED)
		return;
	if (attribute->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		translator->with_lbr_stacks++;
		sample.decoded.record.sample.branches.count = 0;
	}
	sample.decoded.record.time = time;
	sample.decoded.record.event = (uint32_t)attribute->event;
	if (sample.counter_count && attribute->attr.inherit)
		op_notify(
			translator->notices, OP_WARNING,
			"only the leader of a group that is inherited and read is imported; record "
			"with --no-inherit to get its members");
	if (sample.counter_count && !attribute->attr.inherit)
		translate_group(translator, &sample, handle, context);
	else
		handle(context, &sample.decoded.record);
}

void op_perf_translate(struct op_perf_translator *translator,
		       const struct perf_event_header *header, uint64_t time,
		       op_record_handler *handle, void *context)
{
	if (header->type == PERF_RECORD_SAMPLE)
		translate_sample(translator, header, time, handle, context);
	else
		translate_other(translator, header, time, handle, context);
}

void op_perf_translator_finish(struct op_perf_translator *translator, uint64_t time,
			       op_record_handler *handle, void *context)
{
	if (translator->counted_as_lost > translator->lost)
		handle(context, &(struct op_record){ OP_RECORD_LOST_SAMPLES, time,
						     .lost = translator->counted_as_lost -
							     translator->lost });
	if (translator->malformed)
		op_notify(translator->notices, OP_WARNING, "%s %s damaged, and left out",
			  op_show_count(translator->malformed).text,
			  op_plural(translator->malformed, "record of perf's is",
				    "records of perf's are"));
	if (translator->with_lbr_stacks)
		op_notify(
			translator->notices, OP_WARNING,
			"the stacks of --call-graph lbr are left out, so there are no user frames; "
			"record with --call-graph dwarf");
	if (translator->with_deferred_chains)
		op_notify(translator->notices, OP_WARNING,
			  "deferred call chains are left out, so stacks lack their user frames; "
			  "record without \"defer\"");
}
