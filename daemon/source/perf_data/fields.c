#include "daemon/source/perf_data/fields.h"

enum { WORD = sizeof(uint64_t) };

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of(uint64_t fields)
{
	return WORD * (size_t)__builtin_popcountll(fields);
}

static uint64_t word_at(struct op_cursor body, size_t offset)
{
	op_cursor_take(&body, offset);
	return op_cursor_native64(&body);
}

/* perf requires that all events have their ids in the same place. */
static uint64_t id_of(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
	struct op_cursor body = op_perf_body(record);
	uint64_t type = attr->sample_type;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(body, type & PERF_SAMPLE_IDENTIFIER ?
					     0 :
					     size_of(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
	if (!attr->sample_id_all)
		return 0;
	return word_at(body,
		       body.left - WORD -
			       (type & PERF_SAMPLE_IDENTIFIER ?
					0 :
					size_of(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU))));
}

/* The records that perf synthesizes have the id 0, and the layout of the first event. */
const struct op_perf_attribute *op_perf_attribute_of(const struct op_perf_description *description,
						     const struct perf_event_header *record)
{
	const struct op_perf_attribute *first = description->attributes.items;

	if (description->attributes.count <= 1)
		return first;

	uint64_t id = id_of(&first->attr, record);
	const struct op_perf_counter *counter = op_table_find(&description->counters, &id);

	if (counter)
		return first + counter->attribute;
	return record->type == PERF_RECORD_SAMPLE ? NULL : first;
}

static uint64_t take_if(struct op_cursor *body, bool is_there)
{
	return is_there ? op_cursor_native64(body) : 0;
}

static void take_task(struct op_cursor *body, uint64_t type, struct op_record *record)
{
	record->pid = record->tid = -1;
	if (type & PERF_SAMPLE_TID) {
		record->pid = (int32_t)op_cursor_native32(body);
		record->tid = (int32_t)op_cursor_native32(body);
	}
	record->time = take_if(body, type & PERF_SAMPLE_TIME);
}

static void take_cpu(struct op_cursor *body, uint64_t type, struct op_record *record)
{
	op_cursor_take(body, size_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	record->cpu = 0;
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = (int)(op_cursor_native32(body) & UINT16_MAX);
		op_cursor_native32(body);
	}
}

struct op_cursor op_perf_read_trailer(const struct perf_event_attr *attr,
				      const struct perf_event_header *header,
				      struct op_record *record)
{
	struct op_cursor trailer = op_perf_body(header);
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	size_t size = trailer.left - size_of(type);
	struct op_cursor body = op_cursor_take_part(&trailer, size);

	take_task(&trailer, type, record);
	take_cpu(&trailer, type, record);
	return body;
}

uint64_t op_perf_time_of(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
	uint64_t type = attr->sample_type;
	struct op_record fields;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(op_perf_body(record),
			       size_of(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
					       PERF_SAMPLE_TID)));
	op_perf_read_trailer(attr, record, &fields);
	return fields.time;
}

/* One counter has its times between its value and its id. A group has them before all counters. */
static void take_counters(struct op_cursor *body, uint64_t format, struct op_perf_sample *sample)
{
	size_t times =
		size_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint64_t count = 1;

	sample->id_offset = WORD;
	if (format & PERF_FORMAT_GROUP) {
		count = OP_MIN(op_cursor_native64(body), (uint64_t)UINT16_MAX);
		op_cursor_take(body, times);
	} else {
		sample->id_offset += times;
	}
	sample->entry_size =
		sample->id_offset + size_of(format & (PERF_FORMAT_ID | OP_FORMAT_LOST));
	sample->counters = op_cursor_take(body, count * sample->entry_size);
	sample->counter_count = format & PERF_FORMAT_ID ? count : 0;
}

/* perf may have asked for more registers than we do. With fewer, there is no unwinding. */
static void take_registers(struct op_cursor *body, uint64_t mask, const struct op_unwind_arch *arch,
			   struct op_decoded *decoded)
{
	uint64_t abi = op_cursor_native64(body);
	uint64_t wanted[64];
	size_t count = 0;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	for (uint64_t left = mask; left; left &= left - 1) {
		uint64_t value = op_cursor_native64(body);

		if (arch && (left & -left & arch->sampled_mask))
			wanted[count++] = value;
	}
	if (!arch || count != arch->sampled.count)
		return;
	op_user_registers_decode(&decoded->registers, arch, wanted);
	decoded->record.sample.registers = &decoded->registers;
	if (abi == PERF_SAMPLE_REGS_ABI_32)
		op_user_registers_narrow(&decoded->registers);
}

static void take_cgroup(struct op_cursor *body, const struct perf_event_attr *attr,
			struct op_sample *sample)
{
	uint64_t type = attr->sample_type;

	take_if(body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	op_cursor_take(body, size_of(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if (take_if(body, type & PERF_SAMPLE_REGS_INTR) != PERF_SAMPLE_REGS_ABI_NONE)
		op_cursor_take(body, size_of(attr->sample_regs_intr));
	take_if(body, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = op_cursor_native64(body);
}

/* The fields are in the order that perf_event_open(2) gives for PERF_RECORD_SAMPLE. */
bool op_perf_read_sample(const struct perf_event_attr *attr, const struct op_unwind_arch *arch,
			 const struct perf_event_header *header, struct op_perf_sample *out)
{
	struct op_cursor body = op_perf_body(header);
	struct op_record *record = &out->decoded.record;
	struct op_sample *sample = &record->sample;
	uint64_t type = attr->sample_type;

	record->kind = OP_RECORD_SAMPLE;
	*sample = (struct op_sample){ .mode = op_decode_mode(header->misc),
				      .period = attr->freq ? 1 : attr->sample_period,
				      .is_precise = header->misc & PERF_RECORD_MISC_EXACT_IP };
	out->counter_count = 0;
	take_if(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->address = take_if(&body, type & PERF_SAMPLE_IP);
	take_task(&body, type, record);
	take_if(&body, type & PERF_SAMPLE_ADDR);
	take_cpu(&body, type, record);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = op_cursor_native64(&body);
	if (type & PERF_SAMPLE_READ)
		take_counters(&body, attr->read_format, out);
	if (type & PERF_SAMPLE_CALLCHAIN)
		op_decode_chains(&body, sample);
	if (type & PERF_SAMPLE_RAW)
		op_cursor_take(&body, op_cursor_native32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		op_decode_branches(&body, attr->branch_sample_type, &out->decoded);
	if (type & PERF_SAMPLE_REGS_USER)
		take_registers(&body, attr->sample_regs_user, arch, &out->decoded);
	if (type & PERF_SAMPLE_STACK_USER)
		op_decode_stack_copy(&body, sample);
	if (type & PERF_SAMPLE_CGROUP)
		take_cgroup(&body, attr, sample);
	return !body.failed;
}
