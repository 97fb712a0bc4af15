#include "daemon/source/record.h"

#include <pthread.h>
#include <sys/sysmacros.h>

#include "libutil/cursor.h"
#include "libutil/file.h"
#include "libutil/units.h"

enum { TRAILER_SIZE = 24, KERNEL_BUILD_ID_SIZE = 20 };

static bool find_event(const struct op_record_layout *layout, uint64_t id, struct op_record *record)
{
	record->event = 0;
	if (layout->event_count == 1)
		return true;

	const struct op_event_source *source = op_table_find(&layout->sources, &id);

	if (source)
		record->event = source->event;
	return source;
}

static enum op_cpu_mode mode_of(unsigned misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return OP_MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return OP_MODE_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return OP_MODE_GUEST;
	default:
		return OP_MODE_OTHER;
	}
}

static void take_task(struct op_cursor *body, struct op_record *record)
{
	record->pid = (int32_t)op_cursor_native32(body);
	record->tid = (int32_t)op_cursor_native32(body);
}

static void parse_stack(const struct op_record_layout *layout, struct op_cursor *body,
			struct op_sample *sample)
{
	uint64_t length = op_cursor_native64(body);
	size_t chain_size = (size_t)OP_MIN(length, UINT16_MAX) * sizeof(uint64_t);

	sample->chain = op_cursor_over(op_cursor_take(body, chain_size), chain_size);
	if (!layout->register_count)
		return;

	uint64_t abi = op_cursor_native64(body);

	sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		sample->registers = op_cursor_take(body, layout->register_count * sizeof(uint64_t));

	/* The room for the copy is always the same. How much of it is filled follows it. */
	uint64_t room = op_cursor_native64(body);

	sample->stack = op_cursor_take(body, room);

	uint64_t filled = room ? op_cursor_native64(body) : 0;

	sample->stack_size = (size_t)OP_MIN(filled, room);
}

static bool parse_sample(const struct op_record_layout *layout, unsigned misc,
			 struct op_cursor *body, struct op_record *record)
{
	struct op_sample *sample = &record->sample;

	record->kind = OP_RECORD_SAMPLE;
	*sample = (struct op_sample){ .mode = mode_of(misc) };
	sample->source = op_cursor_native64(body);
	sample->address = op_cursor_native64(body);
	take_task(body, record);
	record->time = op_cursor_native64(body);
	if (!find_event(layout, sample->source, record))
		return false;
	sample->period = layout->periods[record->event] ?: op_cursor_native64(body);
	if (layout->has_chain)
		parse_stack(layout, body, sample);
	sample->cgroup = layout->has_cgroup ? op_cursor_native64(body) : 0;
	return true;
}

static bool parse_mapping(const struct op_record_layout *layout, unsigned misc,
			  struct op_cursor *body, struct op_record *record)
{
	struct op_mapping_record *mapping = &record->mapping;

	record->kind = OP_RECORD_MAPPING;
	take_task(body, record);
	*mapping = (struct op_mapping_record){ .start = op_cursor_native64(body) };
	mapping->end = mapping->start + op_cursor_native64(body);
	mapping->offset = op_cursor_native64(body);

	/* Even when asked, the kernel gives a build-id only if it finds one in memory. */
	if (layout->has_build_ids && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		size_t size = (uint8_t)op_cursor_fixed(body, 4);
		const uint8_t *bytes = op_cursor_take(body, KERNEL_BUILD_ID_SIZE);

		if (bytes && size <= KERNEL_BUILD_ID_SIZE)
			mapping->build_id = op_image_id_make(OP_ID_BUILD_ID, bytes, size);
	} else {
		uint32_t major = op_cursor_native32(body);
		uint32_t minor = op_cursor_native32(body);

		mapping->device = makedev(major, minor);
		mapping->inode = op_cursor_native64(body);
		mapping->generation = op_cursor_native64(body);
	}
	op_cursor_take(body, 8); /* protection and flags */
	mapping->path = op_cursor_string(body);
	return mapping->end > mapping->start;
}

static bool parse_kernel_function(struct op_cursor *body, struct op_record *record)
{
	struct {
		uint64_t address;
		uint32_t size;
		uint16_t type;
		uint16_t flags;
	} symbol;

	op_cursor_copy(body, &symbol, sizeof(symbol));
	record->kind = OP_RECORD_KERNEL_FUNCTION;
	record->mapping = (struct op_mapping_record){ .start = symbol.address,
						      .end = symbol.address + symbol.size };
	if (!(symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		record->mapping.path = op_cursor_string(body);
	return record->mapping.end > record->mapping.start;
}

static bool parse_other(const struct op_record_layout *layout,
			const struct perf_event_header *header, struct op_cursor *body,
			struct op_record *record)
{
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return parse_mapping(layout, header->misc, body, record);
	case PERF_RECORD_COMM:
		record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? OP_RECORD_EXEC :
									   OP_RECORD_RENAME;
		take_task(body, record);
		record->comm = op_cursor_string(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ? OP_RECORD_FORK : OP_RECORD_EXIT;
		record->pid = (int32_t)op_cursor_native32(body);
		record->parent.pid = (int32_t)op_cursor_native32(body);
		record->tid = (int32_t)op_cursor_native32(body);
		record->parent.tid = (int32_t)op_cursor_native32(body);
		return true;
	case PERF_RECORD_KSYMBOL:
		return parse_kernel_function(body, record);
	case PERF_RECORD_CGROUP:
		record->kind = OP_RECORD_CGROUP;
		record->cgroup.id = op_cursor_native64(body);
		record->cgroup.path = op_cursor_string(body);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		record->kind = header->type == PERF_RECORD_THROTTLE ? OP_RECORD_THROTTLE :
								      OP_RECORD_UNTHROTTLE;
		op_cursor_native64(body); /* the time again */
		return find_event(layout, op_cursor_native64(body), record);
	case PERF_RECORD_LOST:
		op_cursor_native64(body); /* the event that noticed, which need not be the loser */
		record->kind = OP_RECORD_LOST_SAMPLES;
		record->lost = op_cursor_native64(body);
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		record->kind = OP_RECORD_DISCARDED_SAMPLES;
		record->lost = op_cursor_native64(body);
		return true;
	default:
		return false;
	}
}

bool op_record_parse(const struct op_record_layout *layout, const void *bytes, size_t size,
		     struct op_record *record)
{
	struct op_cursor body = op_cursor_over(bytes, size);
	struct perf_event_header header;

	op_cursor_copy(&body, &header, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE)
		return parse_sample(layout, header.misc, &body, record) && !body.failed;
	if (body.left < TRAILER_SIZE)
		return false;
	body.left -= TRAILER_SIZE;

	struct op_cursor trailer = op_cursor_over(body.at + body.left, TRAILER_SIZE);

	take_task(&trailer, record);
	record->time = op_cursor_native64(&trailer);
	return parse_other(layout, &header, &body, record) && !body.failed;
}

/* A time namespace shifts our CLOCK_MONOTONIC, but not the one in the records. */
static uint64_t namespace_shift;

static void read_namespace_shift(void)
{
	auto_free char *offsets = op_read_setting("", "/proc/self/timens_offsets");
	const char *numbers = offsets ? op_after_prefix(offsets, "monotonic") : NULL;
	char *rest;

	if (!numbers)
		return;
	namespace_shift = (uint64_t)strtoll(numbers, &rest, 10) * OP_SECOND;
	namespace_shift += strtoull(rest, NULL, 10);
}

uint64_t op_record_clock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_shift);
	return op_clock_ns(CLOCK_MONOTONIC) - namespace_shift;
}

uint64_t op_record_wall_time(uint64_t time)
{
	uint64_t now = op_record_clock();

	return op_clock_ns(CLOCK_REALTIME) - now + time;
}
